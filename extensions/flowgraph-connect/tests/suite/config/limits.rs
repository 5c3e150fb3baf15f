use super::fault;

#[test]
fn a_fault_of_a_limit_names_its_key() {
    for (limit, expected) in [
        ("", "`limits[0]` needs exactly one of `concurrency`, `rate`, `tokens`"),
        ("rate = 1, tokens = 1, period = '1m'", "`limits[0]` needs exactly one of"),
        ("rate = 1", "`limits[0]` needs `period`"),
        ("concurrency = 0", "`limits[0].concurrency` must be a whole number above 0"),
        ("concurrency = 1, period = '1m'", "`limits[0].period` is only for `rate` and `tokens`"),
        ("concurrency = 1, per = ['canary']", "`limits[0].per[0]` must be one of `scope`"),
        ("tokens = 1, period = '1m', per = ['tool']", "no call is both `model` and `tool`"),
        ("concurrency = 1, per = ['model'], only.kind = 'http'", "`limits[0]` limits nothing"),
        ("concurrency = 1, only.tol = 'canary'", "did you mean `tool`?"),
        ("concurrency = 1, only.kind = 'canary'", "`limits[0].only.kind` must be a kind of call"),
    ] {
        let fault = fault(&format!("limits = [{{{limit}}}]"));
        assert!(fault.contains(expected), "{fault}");
    }
}
