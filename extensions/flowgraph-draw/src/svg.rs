//! Writes a scene as SVG.
//!
//! All text lies on an opaque shape and all lines are mid-tones, so the page's colour does not matter.
//! There are no styles or ids, which would leak into a page that has the picture inline.

use crate::State;
use crate::diagram::{Diagram, Figure, Link, title};
use crate::geometry::{HEIGHT, Point, WIDTH};
use crate::route::Route;
use crate::scene::{LABEL_SIZE, Label, Scene};
use crate::text::{escape_xml, fit};
use flowgraph::Node;

const MARGIN: Point = Point::new(16.0, 16.0);
const ARROW: f64 = 8.0;

pub(crate) fn document(name: &str, diagram: &Diagram, states: &[Option<State>]) -> String {
    let scene = Scene::new(diagram);
    let (low, high) = scene.bounds();
    let (corner, size) = (low - MARGIN, high - low + MARGIN * 2.0);
    let (width, height) = (size.x.ceil(), size.y.ceil());
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{} {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif" text-anchor="middle" stroke-width="1.5">"#,
            pair(corner)
        ),
        format!("<title>{}</title>", escape_xml(name)),
    ];
    lines.extend(diagram.links.iter().zip(&scene.routes).filter_map(|(l, route)| edge(l, route)));
    let is_report = states.iter().any(Option::is_some);
    let nodes = diagram.nodes.iter().zip(&diagram.figures);
    for (((shown, &figure), &centre), &state) in nodes.zip(&scene.centres).zip(states) {
        lines.push(node(shown, figure, centre, state, is_report));
    }
    lines.extend(scene.labels.iter().map(|shown| label(shown, &diagram.links[shown.link])));
    lines.join("\n") + "\n</svg>\n"
}

fn node(
    node: &Node,
    figure: Figure,
    centre: Point,
    state: Option<State>,
    is_report: bool,
) -> String {
    // In a report only states have colour.
    let (fill, stroke, word) = match state {
        Some(State::Completed) => ("#dcf5e3", "#2da44e", " · completed"),
        Some(State::Failed) => ("#ffe2df", "#e5534b", " · failed"),
        Some(State::Waiting) => ("#fff3c4", "#c69026", " · waiting"),
        Some(State::Skipped) => ("#dde1e6", "#8590a0", " · skipped"),
        Some(State::NotRun) => ("#ffffff", "#8590a0", " · not run"),
        None => match figure {
            _ if is_report => ("#f6f8fa", "#8590a0", ""),
            Figure::Loop => ("#efe9fe", "#9272e6", ""),
            Figure::Start => ("#ddf4f0", "#2f9e8f", ""),
            Figure::Test | Figure::Review => ("#e1eefe", "#4c8fe0", ""),
            Figure::Plain => ("#f6f8fa", "#8590a0", ""),
        },
    };
    let idle = matches!(state, Some(State::Skipped | State::NotRun));
    let dashes = if idle { r#" stroke-dasharray="4 3""# } else { "" };
    let radius = if figure == Figure::Start { HEIGHT / 2.0 } else { 8.0 };
    let room = WIDTH - 20.0;
    let kind = fit(node.kind(), 11.0, room - crate::text::width(word, 11.0));
    format!(
        concat!(
            r#"<g transform="translate({})"><title>{}</title>"#,
            r#"<rect width="{}" height="{}" rx="{}" fill="{}" stroke="{}"{}/>"#,
            r##"<text x="{middle}" y="21" font-size="14" font-weight="bold" fill="#1f2630">{}</text>"##,
            r##"<text x="{middle}" y="37" font-size="11" fill="#505b69">{}{}</text></g>"##,
        ),
        pair(centre - Point::HALF_NODE),
        escape_xml(title(node)),
        WIDTH,
        HEIGHT,
        radius,
        fill,
        stroke,
        dashes,
        escape_xml(&fit(title(node), 14.0, room)),
        escape_xml(&kind),
        word,
        middle = WIDTH / 2.0,
    )
}

fn colour(link: &Link) -> &'static str {
    match (link.is_error(), link.feedback) {
        (true, _) => "#e5534b",
        (_, true) => "#9272e6",
        _ => "#7d8896",
    }
}

fn edge(link: &Link, route: &Route) -> Option<String> {
    let mut path = format!("M{}", pair(route.curves.first()?[0]));
    for &[start, first, second, end] in &route.curves {
        path += &if (start, second) == (first, end) {
            format!("L{}", pair(end))
        } else {
            format!("C{} {} {}", pair(first), pair(second), pair(end))
        };
    }
    let last = route.curves.last()?;
    let tip = last[3];
    let behind = *last.iter().rfind(|&&point| point != tip)? - tip;
    let back = behind * (ARROW / behind.length());
    let wing = Point::new(back.y, -back.x) * 0.5;
    let head = [tip, tip + back + wing, tip + back - wing].map(pair).join(" ");
    let dashes = match (link.is_gate(), link.is_error()) {
        (true, _) => r#" stroke-dasharray="2 4""#,
        (_, true) => r#" stroke-dasharray="7 4""#,
        _ => "",
    };
    let colour = colour(link);
    Some(format!(
        r#"<path d="{path}" fill="none" stroke="{colour}"{dashes}/><polygon points="{head}" fill="{colour}"/>"#
    ))
}

fn label(label: &Label, link: &Link) -> String {
    let (middle, size) = (label.half.x, label.half * 2.0);
    format!(
        r##"<g transform="translate({})"><rect width="{}" height="{}" rx="8" fill="#ffffff" stroke="{}" stroke-width="1"/><text x="{middle}" y="11.5" font-size="{LABEL_SIZE}" fill="#39424e">{}</text></g>"##,
        pair(label.centre - label.half),
        size.x,
        size.y,
        colour(link),
        escape_xml(&label.text),
    )
}

fn pair(point: Point) -> String {
    // Adding zero turns `-0` into `0`.
    let round = |value: f64| (value * 10.0).round() / 10.0 + 0.0;
    format!("{} {}", round(point.x), round(point.y))
}
