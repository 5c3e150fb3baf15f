use flowgraph::Graph;
use flowgraph_validate::Validator;

/// The codes of the findings of a trigger and a `transform` with this value.
fn findings(trigger: &str, value: &str) -> Vec<String> {
    let graph: Graph = format!(
        "{{nodes: [{{id: a, kind: trigger, config: {{{trigger}}}}},
                   {{id: b, kind: transform, config: {{value: '{value}'}}}}],
          edges: [{{from: a, to: b}}]}}"
    )
    .parse()
    .unwrap();
    let report = Validator::new().validate(&graph);
    report.diagnostics().iter().map(|finding| finding.code().to_owned()).collect()
}

#[test]
fn sound_controls_and_failure_triggers_have_no_finding() {
    for trigger in [
        "on: webhook, control: {key: '=run.request.query.id // item.id', one_at_a_time: true}",
        "on: event, event: paid, control: {debounce: 5s, max_delay: 1m}",
        "on: failure, when: [failed], flows: [a], control: {key: =item.flow, throttle: {runs: 1, per: 1m}}",
    ] {
        assert!(
            findings(trigger, "=item").is_empty(),
            "{trigger}: {:?}",
            findings(trigger, "=item")
        );
    }
}

#[test]
fn what_would_have_no_effect_is_refused() {
    for trigger in [
        "control: {one_at_a_time: true}",
        "on: schedule, every: 1h, control: {debounce: 1s}",
        "on: webhook, control: {key: =item.id}",
        "on: webhook, control: {one_at_a_time: true, max_delay: 1s}",
        "on: webhook, control: {throttle: {runs: 0, per: 1s}}",
        "on: webhook, control: {throttle: {runs: 1001, per: 1s}}",
        "on: webhook, when: [failed]",
        "on: failure, when: []",
        "on: failure, when: [broken]",
        "on: failure, schema: {type: object}",
    ] {
        assert_eq!(findings(trigger, "=item").len(), 1, "{trigger}");
    }
}

#[test]
fn a_key_reads_only_what_is_there_before_the_run() {
    for key in ["=run.id", "=now", "a{{ index }}"] {
        let trigger = format!("on: webhook, control: {{key: '{key}', debounce: 1s}}");
        assert_eq!(findings(&trigger, "=item"), ["control_key"], "{key}");
    }
}

#[test]
fn the_item_of_a_failure_has_known_properties() {
    assert!(findings("on: failure", "{{ item.flow }}: {{ item.error.message }}").is_empty());
    assert_eq!(findings("on: failure", "=item.error.mesage"), ["unknown_property"]);
    let keyed = "on: failure, control: {key: =item.flwo, debounce: 1s}";
    assert_eq!(findings(keyed, "=item"), ["control_key"]);
}
