use std::cmp::Ordering;

use crate::package::compare_versions;

#[test]
fn versions_order_by_precedence() {
    let rising = ["0.9", "1.0.0-beta.2", "1.0.0-beta.10", "v1", "1.0.0.1", "1.2", "1.10", "2"];
    for (i, a) in rising.iter().enumerate() {
        for (j, b) in rising.iter().enumerate() {
            assert_eq!(compare_versions(a, b), Some(i.cmp(&j)), "{a} and {b}");
        }
    }
    assert_eq!(compare_versions(" V1.02", "1.2.0+build-5"), Some(Ordering::Equal));
}

#[test]
fn what_is_not_a_version_has_no_order() {
    for odd in ["", "latest", "1..2", "1.x", "1.2.3.4.5", "1.0-测试"] {
        assert_eq!(compare_versions(odd, "1"), None, "{odd}");
        assert_eq!(compare_versions("1", odd), None, "{odd}");
    }
}
