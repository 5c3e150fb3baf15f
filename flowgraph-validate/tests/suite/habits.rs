//! Habits and placeholders of other languages. Each fix is judged by what it computes.

use crate::support::{shop_validator, yaml};
use flowgraph::{Graph, Object, Sample, Timestamp, Value, value};
use flowgraph_validate::Validator;

const ITEM: &str = r#"{
  "name": " Ada ", "state": "paid", "empty": "", "n": 3, "zero": 0, "price": "2.50", "on": true,
  "off": false, "none": null, "tags": ["vip", "new"], "nothing": [], "at": "2027-01-04T09:00:00Z",
  "box": {"length": 7, "width": 2}, "headers": {"content-type": "text/csv"},
  "lines": [{"sku": "a", "qty": 2, "tags": ["a"]}, {"sku": "b", "qty": 0, "tags": ["c"]}]
}"#;

fn item() -> Value {
    ITEM.parse().unwrap()
}

fn schema_of(value: &Value) -> Value {
    match value {
        Value::Null => value!({"type": ["string", "null"]}),
        Value::Array(all) => {
            value!({"type": "array", "items": all.first().map_or(value!({}), schema_of)})
        }
        Value::Object(all) => {
            let properties: Object = all.iter().map(|(key, it)| (key, schema_of(it))).collect();
            let required: Value = all.keys().collect();
            value!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
        }
        other => value!({"type": other.type_name()}),
    }
}

/// `start`, then `get_user`, then the node `it`.
fn flow(kind: &str, config: Value, has_schema: bool) -> Graph {
    let start = if has_schema { value!({"schema": schema_of(&item())}) } else { value!({}) };
    let flow = value!({
        "inputs": {"shop": {"default": "Acme"}},
        "nodes": [
            {"id": "start", "kind": "trigger", "config": start},
            {"id": "get_user", "name": "Fetch the user", "kind": "transform"},
            {"id": "it", "kind": kind, "config": config},
        ],
        "edges": [{"from": "start", "to": "get_user"}, {"from": "get_user", "to": "it"}],
    });
    Graph::try_from(flow).unwrap()
}

/// What the field gives once the flow is mended. Its fault must have been found, with a fix.
fn mended(validator: &Validator, graph: &Graph, field: &str) -> Result<Value, String> {
    let report = validator.validate(graph);
    if report.diagnostics().iter().all(|finding| finding.fix().is_empty()) {
        return Err(format!("no fix: {:?}", report.diagnostics()));
    }
    let fixed = validator.fix(graph);
    let config = Value::from(fixed.graph().clone())["nodes"][2]["config"].to_string();
    if fixed
        .report()
        .diagnostics()
        .iter()
        .any(|it| it.is_error() || it.code() == "expression_syntax")
    {
        return Err(format!("{config} has {:?}", fixed.report().diagnostics()));
    }
    let sample = Sample::new(item()).with_node("get_user", item()).with_trigger(item());
    let sample = sample.with_now(Timestamp::parse("2027-01-05T09:00:00Z").unwrap());
    validator
        .inspect(fixed.graph())
        .evaluate("it", field, &sample)
        .map_err(|it| format!("{config}: {it}"))
}

/// Each line is a source, `-->`, and the JSON that it must give.
fn check(kind: &str, key: &str, schemas: &[bool], table: &str) {
    let (validator, mut faults) = (shop_validator(), Vec::new());
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (source, wanted) = line.split_once(" --> ").unwrap();
        for &has_schema in schemas {
            let graph = flow(kind, Object::new().with(key, source).into(), has_schema);
            let given = mended(&validator, &graph, &format!("config.{key}"));
            if given != Ok(wanted.parse().unwrap()) {
                faults.push(format!("{line}\n  with a schema: {has_schema}; {given:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn javascript_gives_what_it_would_in_javascript() {
    check(
        "transform",
        "value",
        &[true, false],
        r#"
        =item.state === 'paid' && item.n > 2 --> true
        =item.n !== 3 || item.state === "paid" && item.off --> false
        =!item.off && !item.empty && !item.zero && !item.none --> true
        =!(item.n > 2) || !item.state --> false
        =!!item.nothing --> true
        =item.n > 5 ? "big" : item.n > 2 ? "medium" : "small" --> "medium"
        =item.zero ? 1 : 2 --> 2
        =(item.on ? 1 : 2) * 10 + 1 --> 11
        =item.empty || item.none || "nobody" --> "nobody"
        =item.zero || 5 --> 5
        =item.state || false --> "paid"
        =item.state && item.n --> 3
        =item.zero ?? 5 --> 0
        =item.off ?? true --> false
        =item.none?.toLowerCase() ?? 'none' --> "none"
        =item.tags.length * 2 + item.name.length --> 9
        =item.lines[item.lines.length - 1].sku --> "b"
        =item.box.length > 5 && item.on --> true
        =item.name.trim().toLowerCase() --> "ada"
        =item.tags.includes('vip') && !item.tags.includes("vi") --> true
        =item.state.includes("ai") --> true
        =["paid", "sent"].includes(item.state) --> true
        =item.tags.indexOf("old") === -1 --> true
        =item.lines.filter(l => l.qty).map(l => l.sku.toUpperCase()).join("+") --> "A"
        =item.lines.map(l => l.tags.includes(l.sku)) --> [true, false]
        =item.lines.filter(l => l.tags.some(t => t === l.sku)).length --> 1
        =item.lines.map(l => ({id: l.sku, more: l.qty + item.n})) --> [{"id": "a", "more": 5}, {"id": "b", "more": 3}]
        =item.lines.find(l => l.qty > 9) --> null
        =item.lines.every((l) => l.qty > 0) --> false
        =item.lines.reduce((sum, l) => sum + l.qty * 2, 1) --> 5
        =item.lines.sort((a, b) => a.qty - b.qty)[0].sku --> "b"
        =item.lines.sort((a, b) => b.qty - a.qty)[0].sku --> "a"
        =`${item.n} "of" ${item.tags.length}` --> "3 \"of\" 2"
        ='No. ' + item.n + '!' --> "No. 3!"
        =Math.max(item.n, 7) - Math.floor(item.n / 2) + Math.min(...[4, 2]) --> 8
        =(Number(item.price) * item.n).toFixed(2) --> "7.50"
        =parseInt(item.price, 10) + 2 ** 3 --> 10
        =JSON.parse(JSON.stringify(item.tags)) --> ["vip", "new"]
        =Object.keys(item.box) --> ["length", "width"]
        ={...item.box, width: 1} --> {"length": 7, "width": 1}
        =Date.now() - new Date(item.at).getTime() --> 86400000
        =new Date().toISOString() --> "2027-01-05T09:00:00Z"
        =item.at.slice(0, 10).replace(/-/g, ".") --> "2027.01.04"
        =/^PA/i.test(item.state) --> true
        =typeof item.n === "number" && item.none === undefined --> true
        =item.lines | map(select(.qty > 0 && .sku !== 'b')) | length --> 1
        =if item.n === 3 then 'x' else 'y' --> "x"
        =item.headers.content-type --> "text/csv"
        {{ item.n > 1 ? 'items' : 'item' }} for {{ item.name.trim() }} --> "items for Ada"
    "#,
    );
}

#[test]
fn python_jinja_and_n8n_give_what_they_would() {
    check(
        "transform",
        "value",
        &[true, false],
        r#"
        =len(item.tags) > 1 and not item.nothing --> true
        ="big" if item.n > 2 else "small" --> "big"
        =item.none is None and item.on == True --> true
        =item.state in ("paid", "sent") and "old" not in item.tags --> true
        =1 < item.n < 3 --> false
        =", ".join([l.sku.upper() for l in item.lines if l.qty > 0]) --> "A"
        =sum(l.qty for l in item.lines) --> 2
        =f"{item.n} left" --> "3 left"
        =item.empty.strip() or "nobody" --> "nobody"
        =item.box.get("height", 4) --> 4
        =max(item.n - 5; 0) --> 0
        {{ item.state | upper }} {{ item.none | default('x') }} --> "PAID x"
        {{{ item.state }}}! --> "paid!"
        ={{ $json.state.toUpperCase() }} --> "PAID"
        ={{ $('Fetch the user').item.json.n + $node["Get User"].json.n }} --> 6
        =Dear {{ $json.state }} --> "Dear paid"
        ={{ item.n }} * 2 --> 6
    "#,
    );
}

#[test]
fn what_compiles_as_jq_gets_its_meaning() {
    check(
        "transform",
        "value",
        &[true],
        r#"
        =item.tags.length --> 2
        =item.lines.first.sku --> "a"
        =item.none or "nobody" --> "nobody"
        =item.on and item.tags | length > 1 --> true
        =item.n > item.tags | length --> true
        =item.n // 0 > 5 --> false
        ="n: " + item.n | tostring --> "n: 3"
        =item.at | fromdate | strftime("%Y-%M-%d") --> "2027-01-04"
        =item.state | test("/PAID/i") --> true
        ="a  b" | split("\\s+") --> ["a", "b"]
        =item.lines | map(qty) --> [2, 0]
    "#,
    );
}

#[test]
fn a_test_gives_true_or_false() {
    check(
        "filter",
        "test",
        &[true, false],
        r#"
        =item.empty || item.zero --> false
        =item.state && item.tags.length --> true
        =item.state = "sent" and item.n > 1 --> false
        item.state === 'paid' --> true
        {{ item.n }} > 5 --> false
        {{ item.n > 2 && item.on }} --> true
        '{{ item.state }}' == 'paid' --> true
        ${item.n > 2} --> true
    "#,
    );
}

#[test]
fn a_placeholder_is_filled_in() {
    check(
        "transform",
        "value",
        &[true],
        r#"
        Is ${item.state} at ${inputs.shop} --> "Is paid at Acme"
        Is {state} at {shop}, #{item.n} --> "Is paid at Acme, #3"
        ${item.tags.length} tags, {{ item.n }} and \(item.n) --> "2 tags, 3 and 3"
        ${item.n} --> 3
        $.box.width --> 2
        {item.n:.2f} each --> "3.00 each"
        Is $json.state. --> "Is paid."
        Is $('Fetch the user').item.json.state --> "Is paid"
        Is {get_user.state} <%= item.n %> %(state)s --> "Is paid 3 paid"
        a/${{ item.state }} --> "a/paid"
        item.state/item.price --> "paid/2.50"
        It is item.state now --> "It is paid now"
        "Is " + item.state --> "Is paid"
        ="Is {{ item.state }}" --> "Is paid"
        ={a: "{{ item.n }}", b: "${item.n} x"} --> {"a": 3, "b": "3 x"}
    "#,
    );
    check(
        "http_request",
        "url",
        &[true],
        r#"
        https://a.example/{name}/:n --> "https://a.example/%20Ada%20/3"
        ="https://a.example/?q={{ item.name }}" --> "https://a.example/?q=%20Ada%20"
        https://a.example/{{ item.name | @uri }} --> "https://a.example/%20Ada%20"
        ="https://a.example/?q=" + item.name --> "https://a.example/?q=%20Ada%20"
    "#,
    );
}

#[test]
fn json_in_a_string_becomes_json() {
    let validator = shop_validator();
    for args in [
        r#"{"sku": "No. {{ item.state }}", "amount": {{ item.n }}}"#,
        r#"{"sku": "No. {{ item.none // \"paid\" }}", "amount": "=item.n"}"#,
        r#"{"sku": "No. {{ item.none // "paid" }}", "amount": "{{ item.n }}"}"#,
        r#"{'sku': 'No. {{ item.state }}', 'amount': item.n}"#,
        r#"={"sku": "No. {{ item.state }}", "amount": {{ item.n }}}"#,
    ] {
        let graph = flow("tool_call", value!({"tool": "refund", "args": args}), true);
        let wanted = value!({"sku": "No. paid", "amount": 3});
        assert_eq!(mended(&validator, &graph, "config.args"), Ok(wanted), "{args}");
    }
}

#[test]
fn json_that_is_joined_gets_escaped() {
    let config =
        value!({"url": "https://a.example", "body": r#"="{\"a\": \"" + item.state + "\"}""#});
    let fixed = shop_validator().fix(&flow("http_request", config, true));
    assert_eq!(fixed.graph().node("it").unwrap().config()["body"], r#"{"a": "{{ item.state }}"}"#);
}

#[test]
fn a_finding_points_at_the_habit_and_quotes_no_value() {
    let source = "=item.state === 'hunter2' && item.on";
    let report = shop_validator().validate(&flow("filter", value!({"test": source}), true));
    let [finding] = report.diagnostics() else { panic!("{report:?}") };
    assert_eq!(&source[finding.span().unwrap()], "'hunter2'");
    assert_eq!(
        finding.help(),
        Some("in jq, write `==` for `===`, `\"text\"` for `'text'`, `and` for `&&`")
    );
}

#[test]
fn what_may_be_meant_as_it_stands_is_left_alone() {
    let validator = shop_validator();
    for source in [
        "echo ${HOME} $PATH {unknown} <item> <b>x</b> 100%(a)s",
        "query { user { name } orders{state} }",
        r#"Reply as {"name": "...", "n": 1} or {name: string}"#,
        r"Write \{{ $json.name }} or `item.name`",
        "It costs ${{ item.price }}, or ${{ item.n }}",
        "==${item.name}",
        "the item. Then item.txt",
        r#"=item.name | gsub("{{ item.name }}"; "x")"#,
        "=item.box.length",
        "Use {name} as the placeholder, {{ item.name }}",
        r#"="Hi {{name}}" | split("{{name}}") | join(item.name)"#,
        "SELECT * FROM users WHERE name = %(name)s",
        r#"="Hello " + item.name | tojson"#,
        "=(item.on and item.off) | not",
        r#"=item.name | test("/api/")"#,
        r#"=item.lines | map(select(.qty > 0 or .sku == "b")) | length"#,
    ] {
        let report = validator.validate(&flow("transform", value!({"value": source}), true));
        assert_eq!(report.diagnostics(), [], "{source}");
    }
    let report =
        validator.validate(&flow("transform", value!({"value": "=item.dimensions.length"}), false));
    assert_eq!(report.diagnostics(), []);
}

#[test]
fn data_is_not_put_into_a_query_or_over_a_variable_of_the_tool() {
    let validator = shop_validator();
    let own = value!({"value": {"path": "/users/{name}", "params": {"name": "=item.name"}}});
    assert_eq!(validator.validate(&flow("transform", own, true)).diagnostics(), []);
    let query = value!({"value": {"sql": "select 1 where name = '${item.name}'"}});
    let report = validator.validate(&flow("transform", query, true));
    assert!(matches!(report.diagnostics(), [warning] if warning.fix().is_empty()));
}

#[test]
fn a_guess_that_may_be_silently_wrong_is_no_fix() {
    let validator = shop_validator();
    for (kind, config) in [
        ("transform", "{value: =cost}"),
        ("transform", "{value: =today}"),
        ("transform", "{value: =row.id}"),
        ("transform", "{value: =price times quantity}"),
        ("transform", "{value: =len(item.tags) // 2}"),
        ("transform", "{value: =item.name.padStart(3)}"),
        ("transform", "{value: =nodes.get_user.length}"),
        ("transform", r#"{value: '=item.name.replace("a", "b")'}"#),
        ("transform", "{value: '=item.name.substring(2, 0)'}"),
        ("transform", "{value: '=item.n % 1 !== 0'}"),
        ("tool_call", "{tool: find_user, args: ''}"),
        ("split_out", "{from: '#general'}"),
        ("limit", "{count: max}"),
    ] {
        let graph = flow(kind, yaml(config), false);
        assert!(validator.validate(&graph).has_errors(), "{config}");
        assert_eq!(validator.fix(&graph).ops(), [], "{config}");
    }
}

#[test]
fn names_of_bindings_reach_javascript_as_values() {
    let validator = shop_validator();
    let source =
        "// inputs.shop\nreturn [inputs.shop, nodes.get_user.item.n, $json.n, 'No. {{ item.n }}']";
    let graph = flow("code", value!({"source": source}), true);
    assert_eq!(validator.validate(&graph).diagnostics()[0].code(), "code_name");
    let wanted = value!({
        "source": "// inputs.shop\nreturn [values.shop, values.get_user.n, item.n, 'No. ' + item.n + '']",
        "values": {"shop": "=inputs.shop", "get_user": "=nodes.get_user.item"},
    });
    assert_eq!(Value::from(validator.fix(&graph).graph().clone())["nodes"][2]["config"], wanted);
    let own =
        flow("code", value!({"source": "const nodes = item.tags; return nodes.length"}), true);
    assert_eq!(validator.validate(&own).diagnostics(), []);
}

#[test]
fn no_text_makes_the_translation_panic() {
    let validator = Validator::new();
    let pieces: Vec<_> = r#"item .n .tags .length ( ) [ ] { } {{ }} ${ ' " ` \ \( é ? : ?. ?? && || | // = === ! not => , ; . .map( x if then else end + / $json $(' f" # < in 1"#.split(' ').chain([" "]).collect();
    let mut state = 1_u64;
    let mut next = |below: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    for round in 0..1500 {
        let text: String = (0..=next(9)).map(|_| pieces[next(pieces.len())]).collect();
        let text = ["=", "", "=item.tags"][round % 3].to_owned() + &text;
        let (kind, key) = [
            ("transform", "value"),
            ("filter", "test"),
            ("code", "source"),
            ("http_request", "url"),
        ][round % 4];
        let report = validator.validate(&flow(kind, Object::new().with(key, &text).into(), false));
        let mut spans = report.diagnostics().iter().filter_map(|finding| finding.span());
        assert!(spans.all(|span| text.get(span).is_some()), "{text}");
    }
    for text in [
        "(".repeat(5000),
        "!".repeat(5000) + "a",
        "a ?? ".repeat(1000) + "a",
        "a".to_owned() + &".trim()".repeat(1000),
    ] {
        let graph = flow("transform", value!({"value": format!("={text}")}), false);
        assert!(validator.validate(&graph).has_errors());
    }
}
