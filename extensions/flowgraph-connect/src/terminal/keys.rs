//! Decodes what a terminal sends into keys.
//!
//! A parser of terminal output does not fit here. It takes Escape and a `P` for the start of a string
//! that swallows all that follows, Enter too, and it drops the sequences that a pasted text contains.

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

pub(super) enum Key {
    Char(char),
    Enter,
    Erase,
    EraseWord,
    EraseAll,
    EndOfInput,
}

/// Drops the sequences of arrows and the like. A marked paste is text, whatever it holds.
#[derive(Default)]
pub(super) struct Decoder {
    /// The beginning of a character or of a sequence.
    pending: Vec<u8>,
    decoded: Vec<Key>,
    in_paste: bool,
    after_return: bool,
}

impl Decoder {
    pub(super) fn in_paste(&self) -> bool {
        self.in_paste
    }

    pub(super) fn decode(&mut self, bytes: &[u8]) -> Vec<Key> {
        for byte in bytes {
            match self.pending.first() {
                Some(&ESCAPE) if self.in_paste => self.continue_paste_end(*byte),
                Some(&ESCAPE) => self.continue_sequence(*byte),
                Some(_) => self.continue_character(*byte),
                None => self.begin(*byte),
            }
        }
        std::mem::take(&mut self.decoded)
    }

    fn begin(&mut self, byte: u8) {
        let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
        let key = match byte {
            ESCAPE | 0x80.. => return self.pending.push(byte),
            b'\n' if after_return => return,
            b'\r' | b'\n' if self.in_paste => Key::Char('\n'),
            _ if self.in_paste => Key::Char(byte.into()),
            b'\r' | b'\n' => Key::Enter,
            b'\t' | b' '..=b'~' => Key::Char(byte.into()),
            0x04 => Key::EndOfInput,
            0x08 | 0x7f => Key::Erase,
            0x15 => Key::EraseAll,
            0x17 => Key::EraseWord,
            _ => return,
        };
        self.decoded.push(key);
    }

    fn continue_character(&mut self, byte: u8) {
        self.pending.push(byte);
        match str::from_utf8(&self.pending) {
            Ok(text) => {
                self.decoded.extend(text.chars().map(Key::Char));
                self.pending.clear();
            }
            Err(error) if error.error_len().is_none() => {}
            Err(_) => {
                self.decoded.push(Key::Char(char::REPLACEMENT_CHARACTER));
                self.pending.clear();
                self.begin(byte);
            }
        }
    }

    /// A key sends `ESC [` or `ESC O`, any parameters, and one last byte. Escape alone does nothing.
    fn continue_sequence(&mut self, byte: u8) {
        match (self.pending.len(), byte) {
            (1, b'[' | b'O') | (2.., b'0'..=b'?') => self.pending.push(byte),
            (2.., b'@'..=b'~') => {
                self.pending.push(byte);
                self.in_paste = self.pending == PASTE_START;
                self.pending.clear();
            }
            _ => {
                self.pending.clear();
                self.begin(byte);
            }
        }
    }

    fn continue_paste_end(&mut self, byte: u8) {
        if PASTE_END.get(self.pending.len()) != Some(&byte) {
            self.decoded.extend(self.pending.drain(..).map(|byte| Key::Char(byte.into())));
            return self.begin(byte);
        }
        self.pending.push(byte);
        if self.pending == PASTE_END {
            self.in_paste = false;
            self.pending.clear();
        }
    }
}
