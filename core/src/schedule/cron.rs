//! When a schedule is next due.

use std::time::Duration;

use croner::JobType;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::package::cron;

const MINUTE: Duration = Duration::from_secs(60);

/// A moment, with what the wall clock showed in the zone that the user was in.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub instant: Timestamp,
    pub local: DateTime,
}

impl Moment {
    pub(super) fn new(instant: Timestamp, zone: &TimeZone) -> Self {
        Self { instant, local: zone.to_datetime(instant) }
    }

    /// Where the search starts after a run, if runs must be `interval` apart.
    pub(super) fn rested(self, interval: Duration) -> Option<Self> {
        let rest = SignedDuration::try_from(interval.saturating_sub(MINUTE)).ok()?;
        Some(Self {
            instant: self.instant.checked_add(rest).ok()?,
            local: self.local.checked_add(rest).ok()?,
        })
    }
}

/// A job at a fixed time of day follows the wall clock, and so runs once for each date whatever
/// happens to the clock: in a repeated hour on the first pass, and after a skipped hour an hour
/// late. A job with `*` or a step for its hour or minute follows elapsed time.
pub(super) fn next_due(schedule: &str, after: Moment, zone: &TimeZone) -> Option<Timestamp> {
    let cron = cron::parse(schedule).ok()?;
    if cron.determine_job_type() != JobType::FixedTime {
        let next = cron.find_next_occurrence(&after.instant.to_zoned_datetime(zone.clone()), false);
        return Timestamp::from_second(next.ok()?.timestamp().as_second()).ok();
    }
    cron.iter_after(after.local)
        .map_while(|time| zone.to_timestamp(time.with().subsec_nanosecond(0).build().ok()?).ok())
        .find(|instant| *instant > after.instant)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ZONES: [&str; 5] = [
        "America/New_York",
        "Europe/London",
        "Australia/Lord_Howe",
        "America/Santiago",
        "Asia/Shanghai",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_next_run_is_the_first_minute_that_fits(step in 1..60_i8, first in 0..24_i8, hours in 0..12_i8, weekday in 0..=7_i8, start in 0..4_000_000_000_i64) {
            let (zone, last) = (TimeZone::fixed(jiff::tz::offset(8)), (first + hours).min(23));
            let fits = |time: &Timestamp| {
                let local = zone.to_datetime(*time);
                local.minute() % step == 0
                    && (first..=last).contains(&local.hour())
                    && local.weekday().to_sunday_zero_offset() == weekday % 7
            };
            let minutes = (start / 60 + 1..).map(|minute| Timestamp::from_second(minute * 60).unwrap());
            let after = Moment::new(Timestamp::from_second(start).unwrap(), &zone);
            let due = next_due(&format!("*/{step} {first}-{last} * * {weekday}"), after, &zone);
            prop_assert_eq!(due, minutes.into_iter().find(fits));
        }

        #[test]
        fn a_daily_job_runs_once_on_each_date_of_a_year(zone in 0..ZONES.len(), hour in 0..4, minute in 0..60, lateness in 0..3_600_000_i64) {
            let zone = TimeZone::get(ZONES[zone]).unwrap();
            let eve = jiff::civil::date(2026, 12, 31);
            let mut last = Moment::new(zone.to_timestamp(eve.at(12, 0, 0, 0)).unwrap(), &zone);
            for date in eve.series(jiff::Span::new().days(1)).skip(1).take(365) {
                let due = next_due(&format!("{minute} {hour} * * *"), last, &zone).unwrap();
                prop_assert_eq!(zone.to_datetime(due).date(), date);
                last = Moment::new(due + SignedDuration::from_millis(lateness), &zone);
            }
        }
    }
}
