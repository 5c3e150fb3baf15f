//! What other engines call kinds, keys, choices and ports. Synonyms are listed in lower case and
//! without separators. A word whose meaning is in doubt, as that of `end` or `skip`, is not listed.

use super::Mend;
use super::values::{self, Conversion};
use crate::habits::lists;
use crate::spelling::misspelt;
use Conversion::{Attempts, Duration, Keys, Negated, OneMore, Read, Same, Typed, Until, When};
use flowgraph::Value;
use flowgraph::node::{Kinds, Path, Segment, is_clear_typo, plain_name};

/// The kind that a word stands for.
pub(crate) struct KindMeant {
    pub(crate) name: &'static str,
    /// The key and the value that its config needs, to be what the word says.
    pub(crate) implies: Option<(&'static str, &'static str)>,
}

type Implied = Option<(&'static str, &'static str)>;

const KINDS: &[(&str, &str, Implied)] = &[
    ("trigger", "start manual manualtrigger entry begin", None),
    ("trigger", "webhook webhooktrigger httptrigger", Some(("on", "webhook"))),
    ("trigger", "schedule cron scheduletrigger crontrigger", Some(("on", "schedule"))),
    ("transform", "set map mapper edit editfields setfields assign noop passthrough", None),
    ("condition", "if ifelse branch conditional decision", None),
    ("filter", "where keep", None),
    ("switch", "router route case match choice", None),
    ("merge", "join combine union", None),
    ("split_out", "split explode unwind flatten fanout", None),
    ("aggregate", "collect gather group groupby", None),
    ("sort", "order orderby sortby", None),
    ("limit", "take head top", None),
    ("dedup", "dedupe deduplicate unique distinct removeduplicates", None),
    ("loop", "while repeat", None),
    ("for_each", "each iterate iterator batch splitinbatches", None),
    ("sub_workflow", "subflow workflow executeworkflow callflow subgraph", None),
    ("wait", "delay sleep pause", None),
    ("approval", "approve human humanapproval humanreview review hitl confirm", None),
    ("stop", "fail throw raise stopanderror", Some(("status", "failed"))),
    ("respond", "response reply respondtowebhook httpresponse webhookresponse", None),
    ("tool_call", "tool action calltool toolnode functioncall", None),
    ("http_request", "http https request fetch api apicall rest httpcall", None),
    ("code", "script function javascript js", None),
    ("code", "python", Some(("language", "python"))),
    ("code", "shell bash", Some(("language", "shell"))),
    ("memory", "store state kv cache", None),
    ("agent", "llm ai aiagent llmcall model prompt chat completion", None),
    ("output_parser", "parser parse jsonparser parsejson", None),
];

/// Words that are one slip from a kind, but name none.
const NO_KINDS: &str = "step node core mode";

pub(crate) fn of_kind(written: &str, kinds: &Kinds) -> Option<KindMeant> {
    let plain = plain_name(written);
    if let Some(&(name, _, implies)) = KINDS.iter().find(|(_, words, _)| lists(words, &plain)) {
        return Some(KindMeant { name, implies });
    }
    let is_long = |name: &str| name.len() > 6;
    let name = misspelt(written, kinds.names()).filter(|_| !lists(NO_KINDS, &plain))?;
    (is_clear_typo(written, name) || is_long(name)).then_some(KindMeant { name, implies: None })
}

/// Whose key it is, the key, its synonyms, and what becomes of the value. An owner is a kind, the
/// key of an object inside a node or a flow, or `node`, `edge` or `flow`.
const KEYS: &[(&str, &str, &str, Conversion)] = &[
    ("flow", "nodes", "steps tasks", Same),
    ("flow", "edges", "connections links transitions", Same),
    ("flow", "name", "title", Same),
    ("flow", "inputs", "parameters params", Same),
    ("inputs", "schema", "type", Typed),
    ("inputs", "default", "value defaultvalue", Same),
    ("settings", "concurrency", "maxconcurrency parallelism", Same),
    ("settings", "deadline", "timeout", Duration),
    ("budget", "tokens", "maxtokens", Same),
    ("edge", "from", "source src fromnode sourcenode fromid", Same),
    ("edge", "to", "target dst dest destination tonode targetnode toid", Same),
    ("edge", "from_port", "port output branch sourceport sourcehandle outputport when on", Same),
    ("edge", "to_port", "input targetport targethandle inputport", Same),
    ("node", "kind", "type nodetype", Same),
    ("node", "config", "params parameters settings options with properties configuration", Same),
    ("node", "name", "label title", Same),
    ("node", "notes", "description comment", Same),
    ("node", "disabled", "enabled active", Negated),
    ("node", "concurrency", "parallel parallelism maxconcurrency maxparallel", Same),
    ("node", "rate", "ratelimit throttle", Same),
    ("node", "retry", "retrypolicy", Same),
    ("node", "retry", "attempts maxattempts tries maxtries", Attempts(0)),
    ("node", "retry", "retries maxretries retrycount", Attempts(1)),
    ("node", "timeout", "timeout", Duration),
    ("node", "on_error", "onfail onfailure errorhandling", Same),
    ("node", "on_error", "continueonfail continueonerror ignoreerrors", When("continue")),
    ("node", "execution", "executeonce runonce", When("once")),
    ("node", "approval", "requireapproval requiresapproval needsapproval", When("ask")),
    ("node", "approval_deadline", "approvaltimeout", Duration),
    ("node", "undo", "compensate compensation rollback", Same),
    ("retry", "attempts", "max maxattempts tries maxtries times count limit", Same),
    ("retry", "attempts", "retries maxretries", OneMore),
    ("retry", "delay", "delay wait interval initialdelay backoff", Duration),
    ("retry", "max_delay", "maxdelay maxbackoff maxinterval", Duration),
    ("retry", "backoff", "strategy", Same),
    ("rate", "calls", "limit max requests count", Same),
    ("rate throttle", "per", "per window interval period", Duration),
    ("trigger", "on", "type mode triggertype", Same),
    ("trigger", "cron", "schedule expression cronexpression", Same),
    ("trigger", "every", "every interval", Duration),
    ("trigger", "timezone", "tz zone", Same),
    ("trigger", "schema", "inputschema payloadschema", Same),
    ("trigger", "auth", "authentication", Same),
    ("trigger wait", "event", "eventname", Same),
    ("transform", "set", "fields assignments add", Same),
    ("transform", "unset", "remove delete omit drop", Same),
    ("transform", "value", "expression expr output result template mapping map", Same),
    ("condition filter cases", "test", "condition expression expr if when where predicate", Same),
    ("switch", "cases", "rules branches routes conditions", Same),
    ("cases", "port", "name output label branch", Same),
    ("merge", "mode", "strategy type", Same),
    ("merge", "keep", "how jointype", Same),
    ("merge", "left_key", "lefton leftfield", Read),
    ("merge", "right_key", "righton rightfield", Read),
    ("split_out", "from", "field path array list items over source fieldtosplitout", Read),
    ("aggregate", "group_by", "by key group", Read),
    ("aggregate", "value", "field", Read),
    ("aggregate", "into", "as outputfield", Same),
    ("sort", "by", "key keys field fields sortby orderby", Keys),
    ("by", "key", "field by value expression", Read),
    ("by", "order", "direction dir", Same),
    ("limit", "count", "limit max n maxitems size", Same),
    ("dedup", "key", "by field on", Read),
    ("dedup memory", "ttl", "ttl expires expiresin expiry window", Duration),
    ("loop", "while", "condition test", Same),
    ("loop", "while", "until", Until),
    ("loop", "max_passes", "max maxiterations maxloops limit", Same),
    ("for_each", "batch_size", "size batch chunksize", Same),
    ("sub_workflow", "flow", "workflow workflowid flowid", Same),
    ("sub_workflow", "inputs", "args arguments params parameters", Same),
    ("wait", "for", "for duration delay wait sleep", Duration),
    ("wait", "until", "at", Same),
    ("wait approval", "deadline", "deadline expires expiresin", Duration),
    ("approval", "message", "prompt question text", Same),
    ("approval", "subject", "data payload", Same),
    ("stop", "message", "reason error errormessage", Same),
    ("respond", "status", "code statuscode responsecode", Same),
    ("respond http_request", "body", "data json payload", Same),
    ("tool_call tools undo", "tool", "name toolname function action", Same),
    ("tool_call tools undo", "args", "arguments params parameters input inputs with", Same),
    ("tool_call http_request", "connection", "credential credentials", Same),
    ("http_request", "url", "uri endpoint", Same),
    ("http_request", "method", "verb httpmethod", Same),
    ("http_request", "query", "params queryparams queryparameters qs", Same),
    ("code", "source", "code script js jscode body", Same),
    ("code", "language", "lang runtime", Same),
    ("memory", "op", "operation action", Same),
    ("agent", "prompt", "task instructions message userprompt usermessage", Same),
    ("agent profiles", "system", "instructions systemprompt systemmessage persona", Same),
    ("agent", "output_schema", "schema responseschema jsonschema", Same),
    ("agent profiles", "max_turns", "maxiterations maxsteps", Same),
    ("agent", "max_tokens", "maxoutputtokens maxcompletiontokens", Same),
    ("output_parser", "schema", "outputschema jsonschema", Same),
    ("output_parser", "text", "input from", Same),
];

/// Whether the node waits for something, so that a `timeout` on it stands for its `deadline`.
pub(super) fn has_deadline(node: &Value) -> bool {
    matches!(node["kind"].as_str(), Some("wait" | "approval"))
}

/// The mend of the unknown key at `path` of a node, an edge or a flow. `known` are the keys beside it.
pub(super) fn of_key(root: &Value, path: &Path, known: &[&str]) -> Option<Mend> {
    let (kind, config) = (root["kind"].as_str().unwrap_or_default(), Path::of("config"));
    let keys = path.0.iter().filter_map(|step| match step {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    let of_node = [("node", Path::default()), (kind, config.clone())];
    let (keys, parent) = (Vec::from_iter(keys), path.parent());
    let owners = match keys[..] {
        [_] if known.contains(&"nodes") => vec![("flow", parent)],
        [_] if known.contains(&"from_port") => vec![("edge", parent)],
        [_] => of_node.into(),
        ["config", _] => of_node.into_iter().rev().collect(),
        ["inputs", _, _] => vec![("inputs", parent)],
        ["settings", "profiles", _, _] => vec![("profiles", parent)],
        [.., owner, _] => vec![(owner, parent)],
        [] => return None,
    };
    let (written, value) = (plain_name(keys.last()?), path.find(root));
    if kind == "sort" && path.parent() == config && lists("order direction", &written) {
        let key = config.join("by").join(0);
        let is_alone = root["config"]["by"].elements().len() == 1;
        let has_room = key.find(root).as_object().is_some_and(|it| !it.contains_key("order"));
        return (is_alone && has_room).then(|| Mend::Move(key.join("order")));
    }
    let (stem, unit) = values::without_unit(&written);
    owners.iter().find_map(|(owner, place)| {
        let mut rows = KEYS.iter().filter(|(owners, key, ..)| {
            // Inside `config`, the others may be arguments that are in the wrong place.
            let is_inert = *owner == "node"
                && keys.len() > 1
                && !lists("timeout retry on_error execution rate", key);
            let is_inert = is_inert || *key == "timeout" && has_deadline(root);
            lists(owners, owner) && !is_inert && place.find(root).get(key).is_none()
        });
        let (_, key, _, conversion) =
            rows.find(|(_, key, words, conversion)| match conversion {
                // A wait may have `seconds: 30`.
                Duration if stem.is_empty() => *key == "for",
                Duration => lists(words, stem) || *key == "deadline" && stem == "timeout",
                _ => lists(words, &written),
            })?;
        let (to, new) = (place.join(*key), conversion.apply(value, unit)?);
        let has_room =
            *place != config || root["config"].is_null() || root["config"].as_object().is_some();
        has_room.then(|| if new == *value { Mend::Move(to) } else { Mend::Convert(to, new) })
    })
}

/// The key, the choice, and its synonyms.
const CHOICES: &[(&str, &str, &str)] = &[
    ("on_error", "fail", "stop abort throw raise"),
    ("on_error", "route", "branch catch"),
    ("execution", "once", "all batch allitems"),
    ("execution", "per_item", "each item foreach"),
    ("approval", "ask", "required manual true"),
    ("approval", "auto", "none never false"),
    ("backoff", "fixed", "constant"),
    ("order", "asc", "ascending"),
    ("order", "desc", "descending"),
    ("on", "schedule", "cron interval timer scheduled"),
    ("on", "webhook", "http"),
    ("mode", "append", "concat union"),
    ("keep", "outer", "full fullouter"),
    ("op", "get", "read load"),
    ("op", "set", "write put save store"),
    ("op", "delete", "remove del"),
    ("op", "append", "push"),
    ("op", "compare_and_set", "cas compareandswap"),
    ("from", "start", "first head"),
    ("from", "end", "last tail"),
    ("status", "failed", "error failure fail"),
    ("status", "completed", "success succeeded ok done"),
];

pub(super) fn of_choice(key: &str, written: &Value, choices: &[&str]) -> Option<&'static str> {
    let word =
        written.as_bool().map(|it| it.to_string()).or_else(|| written.as_str().map(plain_name))?;
    let fits = |(own, choice, words): &&(&str, &str, &str)| {
        *own == key && choices.contains(choice) && lists(words, &word)
    };
    CHOICES.iter().find(fits).map(|(_, choice, _)| *choice)
}

const OUTPUTS: &[(&str, &str)] = &[
    ("true", "yes then pass match iftrue"),
    ("false", "no else otherwise iffalse"),
    ("approved", "yes true approve accept accepted"),
    ("rejected", "no false reject deny denied decline declined"),
    ("timeout", "expired timedout deadline ontimeout"),
    ("default", "else otherwise fallback other"),
    ("body", "loop each item iterate iteration do"),
    ("done", "exit end finished complete completed"),
    ("error", "err errors failure fail failed onerror catch"),
    ("main", "output out default success ok next result done"),
];

const INPUTS: &[(&str, &str)] =
    &[("main", "input in default"), ("left", "a first input1"), ("right", "b second input2")];

fn of_port<'a>(table: &[(&str, &str)], written: &str, ports: &[&'a str]) -> Option<&'a str> {
    let plain = plain_name(written);
    let synonyms = table.iter().filter(|(_, words)| lists(words, &plain));
    let mut meant =
        synonyms.filter_map(|(name, _)| ports.iter().copied().find(|port| port == name));
    meant.next().or_else(|| misspelt(written, ports.iter().copied()))
}

/// The output port that a word stands for or misspells.
pub(crate) fn of_output<'a>(written: &str, ports: &[&'a str]) -> Option<&'a str> {
    of_port(OUTPUTS, written, ports)
}

/// The same for an input port.
pub(crate) fn of_input<'a>(written: &str, ports: &[&'a str]) -> Option<&'a str> {
    of_port(INPUTS, written, ports)
}
