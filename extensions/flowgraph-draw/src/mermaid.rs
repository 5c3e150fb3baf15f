use crate::diagram::{Diagram, Figure, title};
use flowgraph::Graph;

/// The graph as a Mermaid flowchart. `after` edges are dotted and `error` edges are red.
pub fn mermaid(graph: &Graph) -> String {
    chart(&Diagram::new(graph))
}

pub(crate) fn chart(diagram: &Diagram) -> String {
    let mut chart = String::from("flowchart TD\n");
    // Nodes go by number, since an id such as `end` is a keyword there.
    for (index, node) in diagram.nodes.iter().enumerate() {
        let (open, close) = match diagram.figures[index] {
            Figure::Start => ("([", "])"),
            Figure::Test => ("{{", "}}"),
            Figure::Loop => ("[[", "]]"),
            Figure::Review | Figure::Plain => ("(", ")"),
        };
        let (title, kind) = (escape(title(node)), escape(node.kind()));
        chart += &format!("    n{index}{open}\"{title}<br/><i>{kind}</i>\"{close}\n");
    }
    let mut errors = Vec::new();
    for (index, link) in diagram.links.iter().enumerate() {
        let arrow = if link.is_gate() { "-.->" } else { "-->" };
        let label = link.label().filter(|label| !label.trim().is_empty());
        let label = label.map(|label| format!("|\"{}\"|", escape(&label))).unwrap_or_default();
        chart += &format!("    n{} {arrow}{label} n{}\n", link.from, link.to);
        errors.extend(link.is_error().then(|| index.to_string()));
    }
    if !errors.is_empty() {
        chart += &format!("    linkStyle {} stroke:#e5534b\n", errors.join(","));
    }
    chart
}

/// Mermaid reads HTML, Markdown and directives even inside quotes, so punctuation becomes entities.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut previous = ' ';
    for c in text.chars().map(crate::text::printable) {
        // An underscore after a letter cannot open emphasis, and `direction TB` is read anywhere.
        let plain = match c {
            '_' => previous.is_alphanumeric(),
            ' ' => !escaped.ends_with("direction"),
            _ => !c.is_ascii_punctuation(),
        };
        if plain {
            escaped.push(c);
        } else {
            escaped += &format!("#{};", u32::from(c));
        }
        previous = c;
    }
    escaped
}
