//! The functions behind js/web; js/web/web.d.ts has their types.

use std::cell::RefCell;
use std::rc::Rc;

use encoding_rs::{CoderResult, DecoderResult, Encoding};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ring::rand::{SecureRandom, SystemRandom};
use rquickjs::convert::List;
use rquickjs::{Array, Ctx, Function, Object, TypedArray};
use url::{Url, form_urlencoded, quirks};

use super::ModuleNatives;
use super::bytes::{self, Bytes};
use crate::error::{Result, error};
use crate::hana::require_fits_heap;
use crate::json::Allowance;
use crate::sandbox::natives::{Text, define};
use crate::services::Access;

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<ModuleNatives>) -> rquickjs::Result<()> {
    define! { host, all;
        "parseUrl" => |natives, ctx, input: Text, base: Option<Text>| {
            check_url(&ctx, &natives, [&input.0, base.as_ref().map_or("", |base| &base.0)])?;
            let base = base.map(|base| Url::parse(&base.0)).transpose();
            let url = base.and_then(|base| Url::options().base_url(base.as_ref()).parse(&input.0));
            rquickjs::Result::Ok(url.ok().map(parts))
        },
        "changeUrl" => |natives, ctx, href: Text, part: Text, value: Text| {
            check_url(&ctx, &natives, [&href.0, &value.0])
                .map(|()| Url::parse(&href.0).ok().map(|url| parts(changed(url, &part.0, &value.0))))
        },
        "parseQuery" => |_natives, ctx, query: Text| parse_query(ctx, &query.0),
        "createDecoder" => |natives, ctx, label: Text, keeps_mark: bool| {
            let encoding = Encoding::for_label_no_replacement(label.0.as_bytes());
            let named = |found: &'static Encoding| Ok(List((found.name(), decoder(ctx, Rc::clone(&natives), found, keeps_mark)?)));
            rquickjs::Result::<_>::from(encoding.map(named).transpose())
        },
        "findBytes" => |_natives, _, within: TypedArray<'js, u8>, wanted: Bytes, from: usize| {
            bytes::find(&within, &wanted.0, from)
        },
        "zoneOffset" => |_natives, _, zone: Text, at_ms: f64| {
            let (zone, at) = (TimeZone::get(&zone.0).ok()?, Timestamp::from_millisecond(at_ms as i64));
            Some(zone.to_offset(at.unwrap_or(Timestamp::MAX)).seconds())
        },
        "zoneName" => |_natives, _| TimeZone::system().iana_name().unwrap_or("UTC").to_owned(),
        "randomBytes" => |natives, ctx, count: usize| natives.serve(&ctx, |access, _| random(access, count)),
    }
    Ok(())
}

/// Escaping makes a byte three, and a URL is then copied for its parts.
fn check_url(ctx: &Ctx<'_>, natives: &ModuleNatives, texts: [&str; 2]) -> rquickjs::Result<()> {
    let size =
        |byte: u8| if byte.is_ascii_alphanumeric() || b"/+%".contains(&byte) { 1 } else { 3 };
    let bytes = texts.iter().flat_map(|text| text.bytes()).map(size).sum();
    let checked = Allowance::of(natives.access().limits().value_bytes).spend(bytes, "the URL");
    checked.map_err(|failure| natives.throw(ctx, &failure))
}

fn parts(url: Url) -> Vec<String> {
    let rest = [
        quirks::protocol,
        quirks::username,
        quirks::password,
        quirks::host,
        quirks::hostname,
        quirks::port,
        quirks::pathname,
        quirks::search,
        quirks::hash,
    ];
    let rest = rest.map(|part| part(&url).to_owned());
    [url.to_string(), quirks::origin(&url)].into_iter().chain(rest).collect()
}

fn changed(mut url: Url, part: &str, value: &str) -> Url {
    match part {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    url
}

/// Each pair goes straight to the heap, where the limit counts it.
fn parse_query<'js>(ctx: Ctx<'js>, query: &str) -> rquickjs::Result<Array<'js>> {
    let pairs = Array::new(ctx)?;
    for (index, (name, value)) in form_urlencoded::parse(query.as_bytes()).enumerate() {
        pairs.set(index, List((name.as_ref(), value.as_ref())))?;
    }
    Ok(pairs)
}

fn decoder<'js>(
    ctx: Ctx<'js>,
    natives: Rc<ModuleNatives>,
    encoding: &'static Encoding,
    keeps_mark: bool,
) -> rquickjs::Result<Function<'js>> {
    let fresh = move || match keeps_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let state = RefCell::new(fresh());
    Function::new(ctx, move |ctx: Ctx<'js>, bytes: Bytes, is_last: bool, is_fatal: bool| {
        let (mut decoder, limits) = (state.borrow_mut(), natives.access().limits());
        let most = decoder.max_utf8_buffer_length(bytes.0.len()).unwrap_or(usize::MAX);
        let mut text = String::with_capacity((most as u64).min(limits.heap_bytes) as usize);
        let (is_valid, is_full) = if is_fatal {
            let (result, _) =
                decoder.decode_to_string_without_replacement(&bytes.0, &mut text, is_last);
            (result == DecoderResult::InputEmpty, result == DecoderResult::OutputFull)
        } else {
            let (result, ..) = decoder.decode_to_string(&bytes.0, &mut text, is_last);
            (result == CoderResult::InputEmpty, result == CoderResult::OutputFull)
        };
        if is_last || !is_valid {
            *decoder = fresh();
        }
        if is_full {
            natives.serve(&ctx, |_, _| require_fits_heap(limits, most as u64, "the text"))?;
        }
        rquickjs::Result::Ok(is_valid.then_some(text))
    })
}

fn random(access: &Access, count: usize) -> Result<Bytes> {
    require_fits_heap(access.limits(), count as u64, "the random bytes")?;
    let mut bytes = vec![0; count];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| error!(NotAvailable, "the system gives no random bytes"))?;
    Ok(Bytes(bytes))
}
