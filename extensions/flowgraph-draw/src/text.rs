//! Users' text, made fit for a picture.

use unicode_width::UnicodeWidthChar;

/// Replaces what XML forbids or a label cannot show.
pub(crate) fn printable(c: char) -> char {
    match c {
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

pub(crate) fn escape_xml(text: &str) -> String {
    let text: String = text.chars().map(printable).collect();
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A guess at the width, since the viewer chooses the font.
pub(crate) fn width(text: &str, size: f64) -> f64 {
    text.chars().map(ems).sum::<f64>() * size
}

/// The text, cut with an ellipsis if it needs more room.
pub(crate) fn fit(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.into();
    }
    let mut left = room / size - 1.0;
    let fits = |c: &char| {
        left -= ems(*c);
        left >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn ems(c: char) -> f64 {
    match (printable(c), c.width()) {
        ('i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',', _) => 0.35,
        ('m' | 'w' | 'M' | 'W' | '@' | '%' | '→', _) => 0.95,
        (_, Some(0)) => 0.0,
        (_, Some(2..)) => 1.1,
        (c, _) if c.is_uppercase() => 0.74,
        _ => 0.6,
    }
}
