//! Turns keys into answers, and tells a paste from the Enter that ends an answer.
//!
//! A terminal marks a paste only if it can and was asked to in time. Any other paste shows by its
//! pace alone, so an answer ends with an Enter that a pause follows.

use super::keyboard::Form;
use super::keys::{Decoder, Key};
use std::time::Duration;
use unicode_width::UnicodeWidthChar;

/// The pause after the Enter that ends a choice, and after the one that ends a text.
const AFTER_CHOICE: Duration = Duration::from_millis(200);
const AFTER_TEXT: Duration = Duration::from_millis(500);
/// The pause that ends a paste, which may come in pieces over a slow line.
const AFTER_PASTE: Duration = Duration::from_secs(1);
/// The pause that ends a marked paste whose last mark never comes.
const INSIDE_PASTE: Duration = Duration::from_secs(5);

/// The terminal, as the editor needs it.
pub(super) trait Device {
    /// Waits for input, at most so long.
    fn read(&mut self, patience: Option<Duration>) -> Input;

    fn echo(&mut self, text: &str);
}

pub(super) enum Input {
    Bytes(Vec<u8>),
    Silence,
    /// Ctrl-C or the like has sent its signal, which drops what was typed.
    Signalled,
    Closed,
}

/// Drops all input until there has been none for `pause`, and tells whether there was any.
pub(super) fn discard(device: &mut impl Device, mut pause: Duration) -> Option<bool> {
    let mut decoder = Decoder::default();
    let mut dropped = false;
    loop {
        match device.read(Some(pause)) {
            Input::Bytes(bytes) => {
                decoder.decode(&bytes);
                dropped = true;
                pause = if decoder.in_paste() { INSIDE_PASTE } else { AFTER_PASTE };
            }
            Input::Signalled => {}
            Input::Silence => return Some(dropped),
            Input::Closed => return None,
        }
    }
}

/// Reads an answer of any length, up to an Enter and a pause. `None` is the end of the input.
pub(super) fn read(device: &mut impl Device, prompt: &str, form: Form) -> Option<String> {
    let mut decoder = Decoder::default();
    let mut entry = Entry::new(prompt);
    loop {
        match device.read(entry.final_pause(form)) {
            Input::Bytes(bytes) => {
                for key in decoder.decode(&bytes) {
                    match key {
                        Key::EndOfInput if entry.text.is_empty() => return None,
                        key => entry.press(key),
                    }
                }
                device.echo(&entry.take_echo());
            }
            Input::Signalled => {
                decoder = Decoder::default();
                entry = Entry::new(prompt);
                device.echo(&format!("\n{prompt}"));
            }
            Input::Silence => return Some(entry.text),
            Input::Closed => return entry.entered.then_some(entry.text),
        }
    }
}

/// An answer that is being typed.
struct Entry<'a> {
    prompt: &'a str,
    text: String,
    /// Whether the last key was Enter.
    entered: bool,
    /// Whether anything has come right after an Enter.
    is_paste: bool,
    echo: String,
    /// Whether something was erased that backspaces cannot take off the screen.
    needs_redraw: bool,
}

impl<'a> Entry<'a> {
    fn new(prompt: &'a str) -> Self {
        Self {
            prompt,
            text: String::new(),
            entered: false,
            is_paste: false,
            echo: String::new(),
            needs_redraw: false,
        }
    }

    /// The silence that would end it as it stands. A text goes on until its last line is entered.
    fn final_pause(&self, form: Form) -> Option<Duration> {
        match form {
            Form::Choice if self.is_paste => Some(AFTER_PASTE),
            _ if !self.entered => None,
            Form::Choice => Some(AFTER_CHOICE),
            Form::Text if self.is_paste => Some(AFTER_PASTE),
            Form::Text => Some(AFTER_TEXT),
        }
    }

    fn press(&mut self, key: Key) {
        if matches!(key, Key::EndOfInput) {
            return;
        }
        self.is_paste |= self.entered;
        self.entered = matches!(key, Key::Enter);
        match key {
            Key::Char(character) => self.push(character),
            Key::Enter => self.push('\n'),
            Key::Erase => {
                self.erase_from(self.text.floor_char_boundary(self.text.len().saturating_sub(1)))
            }
            Key::EraseWord => {
                let rest = self.text.trim_end().trim_end_matches(|c: char| !c.is_whitespace());
                self.erase_from(rest.len());
            }
            Key::EraseAll => self.erase_from(0),
            Key::EndOfInput => {}
        }
    }

    fn push(&mut self, character: char) {
        self.text.push(character);
        self.echo += &super::printable(character.encode_utf8(&mut [0; 4]));
    }

    fn erase_from(&mut self, start: usize) {
        for character in self.text.drain(start..) {
            match character.width() {
                Some(width) => self.echo += &"\u{8} \u{8}".repeat(width),
                None => self.needs_redraw = true,
            }
        }
    }

    fn take_echo(&mut self) -> String {
        let echo = std::mem::take(&mut self.echo);
        if std::mem::take(&mut self.needs_redraw) {
            return format!("\n{}{}", self.prompt, super::printable(&self.text));
        }
        echo
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::VecDeque;

    /// Input on a clock of its own: each piece comes so many milliseconds after the last.
    struct Script(VecDeque<(Duration, Vec<u8>)>);

    fn script<T: AsRef<[u8]>>(pieces: &[(u64, T)]) -> Script {
        let piece = |(wait, text): &(u64, T)| (Duration::from_millis(*wait), text.as_ref().into());
        Script(pieces.iter().map(piece).collect())
    }

    impl Device for Script {
        fn read(&mut self, patience: Option<Duration>) -> Input {
            match (self.0.front_mut(), patience) {
                (Some((wait, _)), Some(patience)) if *wait > patience => {
                    *wait -= patience;
                    Input::Silence
                }
                (Some(_), _) => Input::Bytes(self.0.pop_front().unwrap().1),
                (None, Some(_)) => Input::Silence,
                (None, None) => Input::Closed,
            }
        }

        fn echo(&mut self, _: &str) {}
    }

    fn answer<T: AsRef<[u8]>>(pieces: &[(u64, T)]) -> Option<String> {
        read(&mut script(pieces), "", Form::Text)
    }

    #[test]
    fn a_slow_paste_is_one_answer() {
        let pieces = [(0, "one\r"), (400, "\ntwo\r\n"), (900, "three\r"), (3000, "next\r")];
        assert_eq!(answer(&pieces).unwrap(), "one\ntwo\nthree\n");
    }

    #[test]
    fn a_marked_paste_answers_nothing_until_enter() {
        let pieces = [(0, "\x1b[20"), (9, "0~yes\r"), (9000, "\tno\r\x1b[201~"), (9000, "!\r")];
        assert_eq!(answer(&pieces[..3]), None);
        assert_eq!(answer(&pieces).unwrap(), "yes\n\tno\n!\n");
    }

    #[test]
    fn keys_edit_whole_characters_and_words() {
        assert_eq!(answer(&[(0, "all\x15one two \x17日本\x7f\x1b[D\r")]).unwrap(), "one 日\n");
        assert_eq!(answer(&[(0, &b"\x7f\xc3"[..]), (700, b"\xa9\r")]).unwrap(), "é\n");
        assert_eq!(answer(&[(0, "x\x04\x7f\x04y\r")]), None);
    }

    #[test]
    fn escape_and_arrows_neither_swallow_text_nor_add_any() {
        for next in ["Please", "Xavier", "]", "^", "_", " b", "(c)", "é"] {
            let typed = answer(&[(0, "a\x1b"), (800, next), (100, "\r")]);
            assert_eq!(typed.unwrap(), format!("a{next}\n"));
        }
        assert_eq!(answer(&[(0, "pay 1\x1bOD\x1b[1;5C\x1bOP\x1b[3~0\r")]).unwrap(), "pay 10\n");
    }

    #[test]
    fn a_marked_paste_keeps_its_escape_sequences() {
        let text = "\x1b[31mred\x1b]0;title \x1b[20 \x1b[200~ end\x1b";
        let pasted = format!("\x1b[200~{text}\x1b[201~\r");
        let bytes: Vec<_> = pasted.bytes().map(|byte| (1, [byte])).collect();
        assert_eq!(answer(&bytes).unwrap(), format!("{text}\n"));
    }

    #[test]
    fn a_byte_that_is_no_utf8_takes_no_key_with_it() {
        assert_eq!(answer(&[(0, b"\xe9t\xe9\r")]).unwrap(), "\u{fffd}t\u{fffd}\n");
    }

    #[test]
    fn a_paste_is_discarded_to_its_end() {
        let unmarked = [(0, "a\r"), (900, "y\r"), (900, "y\r"), (2000, "n\r")];
        let marked = [(0, "\x1b[200~a\r"), (4000, "y\r"), (4000, "\x1b[201~"), (2000, "n\r")];
        for pieces in [unmarked, marked] {
            let mut device = script(&pieces);
            assert_eq!(discard(&mut device, Duration::ZERO), Some(true));
            assert_eq!(read(&mut device, "", Form::Choice).unwrap(), "n\n");
        }
    }
}
