//! Reads jq, JavaScript and Python as one language. It gives `None` for what it does not know.

use super::tree::{Binary, Comprehension, Kind, Level, Node, Place};
use super::{is_word_part, leading_word, lists};

/// These bound the recursion here and in the writer.
const MOST_DEPTH: usize = 32;
const MOST_NODES: usize = 400;
const MOST_CHAINED: usize = 40;

/// Each comes before those that it starts with.
const OPERATORS: &[(Level, &[&str])] = &[
    (Level::Assignment, &["|=", "//=", "+=", "-=", "*=", "/=", "%="]),
    (Level::Or, &["||", "or", "OR"]),
    (Level::And, &["&&", "and", "AND"]),
    (Level::Pipe, &["|", "as"]),
    (Level::Comma, &[","]),
    (Level::Alternative, &["//", "??"]),
    (Level::Choice, &["?", "if"]),
    (Level::Comparison, &["===", "!==", "==", "!=", "<>", "<=", ">=", "<", ">"]),
    (Level::Comparison, &["not in", "NOT IN", "in", "IN", "is not", "is", "contains"]),
    (Level::Assignment, &["="]),
    (Level::Prefix, &["**"]),
    (Level::Sum, &["+", "-"]),
    (Level::Product, &["*", "/", "%"]),
];

/// The words that follow an operand.
const CONNECTIVES: &str = "and or then elif else end as catch";

pub(super) fn parse(source: &str) -> Option<Node<'_>> {
    if source.len() > super::LONGEST_PROGRAM {
        return None;
    }
    let mut parser = Parser { source, at: 0, depth: 0, nodes: 0, has_commas: true, lambdas: 0 };
    let tree = parser.expression(Level::Pipe)?;
    parser.peek().is_empty().then_some(tree)
}

pub(super) struct Parser<'s> {
    pub(super) source: &'s str,
    /// The end of the last token.
    pub(super) at: usize,
    depth: usize,
    nodes: usize,
    /// Whether a comma is an operator here, and does not end the expression.
    has_commas: bool,
    /// How many lambdas it is in.
    lambdas: usize,
}

fn starts_operand(text: &str) -> bool {
    text.starts_with(|letter| is_word_part(letter) || "$@\"'`([{!.-".contains(letter))
        && !lists(CONNECTIVES, leading_word(text))
        && !text.starts_with("!=")
}

fn starts_word(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
}

/// Tokens.
impl<'s> Parser<'s> {
    pub(super) fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    /// The source from the next token on.
    fn peek(&self) -> &'s str {
        let mut rest = self.rest().trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
        }
        rest
    }

    fn next_at(&self) -> usize {
        self.source.len() - self.peek().len()
    }

    fn sees(&self, token: &str) -> bool {
        let goes_on =
            |after: &str| token.ends_with(is_word_part) && after.starts_with(is_word_part);
        self.peek().strip_prefix(token).is_some_and(|after| !goes_on(after))
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.sees(token);
        if is_there {
            self.at = self.next_at() + token.len();
        }
        is_there
    }

    pub(super) fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> Option<&'s str> {
        let word = Some(leading_word(self.peek())).filter(|word| starts_word(word))?;
        self.at = self.next_at() + word.len();
        Some(word)
    }

    /// The node from `start` to the last token.
    pub(super) fn node(&mut self, start: usize, kind: Kind<'s>) -> Option<Node<'s>> {
        self.nodes += 1;
        (self.nodes <= MOST_NODES).then_some(Node { span: start..self.at, kind })
    }
}

/// Operators.
impl<'s> Parser<'s> {
    /// An expression between brackets or keywords.
    pub(super) fn enclosed(&mut self) -> Option<Node<'s>> {
        self.with_commas(true)
    }

    fn with_commas(&mut self, has_commas: bool) -> Option<Node<'s>> {
        let outer = std::mem::replace(&mut self.has_commas, has_commas);
        let node = self.expression(Level::Pipe);
        self.has_commas = outer;
        node
    }

    fn operator(&self) -> Option<(Level, &'static str)> {
        let mut all = OPERATORS.iter().flat_map(|(level, all)| all.iter().map(|it| (*level, *it)));
        all.find(|(_, operator)| self.sees(operator))
            .filter(|(level, _)| *level != Level::Comma || self.has_commas)
    }

    fn expression(&mut self, loosest: Level) -> Option<Node<'s>> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return None;
        }
        let mut left = self.prefixed()?;
        for _ in 0..MOST_CHAINED {
            let Some((level, operator)) = self.operator().filter(|(level, _)| *level >= loosest)
            else {
                self.depth -= 1;
                return Some(left);
            };
            left = self.operation(left, level, operator)?;
        }
        None
    }

    fn operation(
        &mut self,
        left: Node<'s>,
        level: Level,
        operator: &'static str,
    ) -> Option<Node<'s>> {
        let (start, operator_span) =
            (left.span.start, self.next_at()..self.next_at() + operator.len());
        self.at = operator_span.end;
        let kind = match operator {
            "as" => {
                self.primary()?;
                self.expect("|")?;
                let body = self.expression(Level::Pipe)?;
                Kind::Jq(Level::Pipe, vec![(Place::Operand, left), (Place::Enclosed, body)])
            }
            "?" | "if" => {
                let middle = self.expression(Level::Choice)?;
                self.expect(if operator == "?" { ":" } else { "else" })?;
                let last = self.expression(Level::Choice)?;
                let parts =
                    if operator == "?" { [left, middle, last] } else { [middle, left, last] };
                Kind::Choice(Box::new(parts), operator_span)
            }
            _ => {
                let right = self.expression(level.on_the_right())?;
                Kind::Binary(Box::new(Binary { left, operator, operator_span, level, right }))
            }
        };
        self.node(start, kind)
    }

    fn prefixed(&mut self) -> Option<Node<'s>> {
        let start = self.next_at();
        let takes_operand = |operator: &&str| {
            self.sees(operator) && starts_operand(self.peek()[operator.len()..].trim_start())
        };
        let prefixes = ["!", "-", "...", "not", "NOT", "typeof"];
        let Some(operator) = prefixes.into_iter().find(takes_operand) else { return self.chain() };
        self.at = start + operator.len();
        let operand = self.expression(match operator {
            "not" | "NOT" => Level::Comparison,
            "..." => Level::Choice,
            _ => Level::Prefix,
        })?;
        self.node(start, Kind::Prefix { operator, operand: Box::new(operand) })
    }
}

/// Operands.
impl<'s> Parser<'s> {
    /// An operand with its members, indexes and calls.
    fn chain(&mut self) -> Option<Node<'s>> {
        let mut target = self.primary()?;
        for _ in 0..MOST_CHAINED {
            let (start, rest) = (target.span.start, self.rest());
            let step = if rest.starts_with("?.") { &rest[1..] } else { self.peek() };
            let kind = if let Some(after) = step.strip_prefix('.').filter(|it| starts_word(it)) {
                self.at = self.source.len() - after.len();
                Kind::Member { target: Box::new(target), key: self.key() }
            } else if let Some(after) = step.strip_prefix('.').filter(|it| it.starts_with('"')) {
                self.at = self.source.len() - after.len();
                self.text()?;
                Kind::Jq(Level::Atom, vec![(Place::Operand, target)])
            } else if let Some(open) =
                ["[", ".[", "?[", "?.["].iter().find(|it| rest.starts_with(**it))
            {
                self.at += open.len();
                self.index(target)?
            } else if rest.starts_with('(') {
                self.at += 1;
                self.call(target)?
            } else if self.sees_try() {
                self.expect("?")?;
                Kind::Jq(Level::Atom, vec![(Place::Operand, target)])
            } else {
                return Some(target);
            };
            target = self.node(start, kind)?;
        }
        None
    }

    /// Whether a `?` comes next that is jq's, and starts no choice.
    fn sees_try(&self) -> bool {
        let after = self.peek().strip_prefix('?');
        after.is_some_and(|after| !after.starts_with('?') && !starts_operand(after.trim_start()))
    }

    /// A key, with its hyphens if it looks like `content-type`.
    fn key(&mut self) -> &'s str {
        let start = self.at;
        self.at += leading_word(self.rest()).len();
        while let Some(after) = self.rest().strip_prefix('-').filter(|after| starts_word(after)) {
            let word = leading_word(after);
            if super::scope::is_run_name(word) || after[word.len()..].starts_with('(') {
                break;
            }
            self.at += 1 + word.len();
        }
        &self.source[start..self.at]
    }

    fn index(&mut self, target: Node<'s>) -> Option<Kind<'s>> {
        let mut parts = vec![(Place::Operand, target)];
        while !self.eat("]") {
            if !self.eat(":") {
                parts.push((Place::Enclosed, self.enclosed()?));
            }
        }
        Some(Kind::Jq(Level::Atom, parts))
    }

    fn call(&mut self, callee: Node<'s>) -> Option<Kind<'s>> {
        let mut arguments = self.list()?;
        if !self.sees(";") {
            self.expect(")")?;
            return Some(Kind::Call { callee: Box::new(callee), arguments });
        }
        while self.eat(";") {
            arguments.push(self.enclosed()?);
        }
        self.expect(")")?;
        if matches!(callee.kind, Kind::Name("min" | "max")) {
            return Some(Kind::Call { callee: Box::new(callee), arguments });
        }
        let parts = arguments.into_iter().map(|argument| (Place::Elsewhere, argument));
        matches!(callee.kind, Kind::Name(_)).then(|| Kind::Jq(Level::Atom, parts.collect()))
    }

    /// The arguments of a call, or the elements of an array.
    fn list(&mut self) -> Option<Vec<Node<'s>>> {
        let mut all = Vec::new();
        while !self.sees(")") && !self.sees("]") {
            let element = self.with_commas(false)?;
            all.push(if self.eat("for") { self.comprehension(element)? } else { element });
            if !self.eat(",") {
                break;
            }
        }
        Some(all)
    }

    fn comprehension(&mut self, body: Node<'s>) -> Option<Node<'s>> {
        let (start, name) = (body.span.start, self.word()?);
        self.expect("in")?;
        let source = self.expression(Level::Alternative)?;
        let test = if self.eat("if") { Some(self.expression(Level::Alternative)?) } else { None };
        self.node(start, Kind::Comprehension(Box::new(Comprehension { body, name, source, test })))
    }

    fn primary(&mut self) -> Option<Node<'s>> {
        self.at = self.next_at();
        let (start, rest) = (self.at, self.rest());
        if self.sees_text() {
            return self.text();
        }
        let kind = if let Some(parameters) = self.parameters() {
            self.lambda(parameters)?
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            let length = rest.find(|c: char| !c.is_ascii_digit() && !"e.".contains(c));
            self.at += length.unwrap_or(rest.len());
            Kind::Number
        } else if self.eat("..") {
            Kind::Jq(Level::Atom, Vec::new())
        } else if let Some(after) = rest.strip_prefix('.') {
            self.at += usize::from(!starts_word(after) && !after.starts_with('"'));
            Kind::Dot
        } else if self.eat("(") || self.eat("{{") {
            let inner = self.enclosed()?;
            self.expect(if rest.starts_with('(') { ")" } else { "}}" })?;
            Kind::Group(Box::new(inner))
        } else if self.eat("[") {
            let elements = self.list()?;
            self.expect("]")?;
            Kind::Array(elements)
        } else if self.eat("{") {
            self.object()?
        } else if self.eat("/") {
            self.regex()?
        } else if let Some(name) = self.node_name() {
            Kind::NodeNamed(name)
        } else {
            self.named()?
        };
        self.node(start, kind)
    }

    /// What starts with a word.
    fn named(&mut self) -> Option<Kind<'s>> {
        let start = self.at;
        self.at += usize::from(self.rest().starts_with(['$', '@']));
        self.word()?;
        match &self.source[start..self.at] {
            "if" => self.conditional(start),
            "new" if starts_word(self.peek()) => {
                let (from, class) = (self.next_at(), self.word()?);
                let class = self.node(from, Kind::Name(class))?;
                self.expect("(")?;
                let call = self.call(class)?;
                Some(Kind::Prefix { operator: "new", operand: Box::new(self.node(from, call)?) })
            }
            "try" => {
                let mut parts = vec![(Place::Operand, self.expression(Level::Atom)?)];
                if self.eat("catch") {
                    parts.push((Place::Operand, self.expression(Level::Atom)?));
                }
                Some(Kind::Jq(Level::Prefix, parts))
            }
            "reduce" | "foreach" if !self.rest().starts_with('(') => self.fold(),
            format if format.starts_with('@') && self.sees("\"") => {
                self.at = self.next_at();
                Some(Kind::Jq(Level::Atom, vec![(Place::Operand, self.text()?)]))
            }
            name => (!lists(CONNECTIVES, name)).then_some(Kind::Name(name)),
        }
    }

    fn conditional(&mut self, start: usize) -> Option<Kind<'s>> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.eat("elif") {
            parts.push((Place::Test, self.enclosed()?));
            self.expect("then")?;
            parts.push((Place::Enclosed, self.enclosed()?));
        }
        let has_else = self.eat("else");
        if has_else {
            parts.push((Place::Enclosed, self.with_commas(self.has_commas)?));
        }
        let kind = Kind::Jq(Level::Prefix, parts);
        if self.eat("end") {
            return Some(kind);
        }
        // With no `else`, jq would give its input.
        has_else.then_some(Kind::Unclosed(Box::new(self.node(start, kind)?)))
    }

    fn fold(&mut self) -> Option<Kind<'s>> {
        let mut parts = vec![(Place::Operand, self.expression(Level::Atom)?)];
        self.expect("as")?;
        self.expect("$")?;
        self.word()?;
        self.expect("(")?;
        while parts.len() == 1 || self.eat(";") {
            parts.push((Place::Elsewhere, self.enclosed()?));
        }
        self.expect(")")?;
        Some(Kind::Jq(Level::Prefix, parts))
    }

    fn object(&mut self) -> Option<Kind<'s>> {
        let mut entries = Vec::new();
        while !self.sees("}") {
            entries.push(if self.sees("...") { self.prefixed()? } else { self.entry()? });
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        Some(Kind::Object(entries))
    }

    fn entry(&mut self) -> Option<Node<'s>> {
        let (start, mut parts) = (self.next_at(), Vec::new());
        if self.word().is_none() {
            parts.push((Place::Operand, self.primary()?));
        }
        if self.eat(":") {
            parts.push((Place::Listed, self.with_commas(false)?));
        } else if self.lambdas > 0 {
            // `{x}` is the variable in JavaScript, and `.x` in jq.
            return None;
        }
        self.node(start, Kind::Jq(Level::Atom, parts))
    }

    /// Takes `x =>`, `(x, y) =>` or `lambda x:`, if that comes next.
    fn parameters(&mut self) -> Option<Vec<&'s str>> {
        let start = self.at;
        let is_python = self.eat("lambda");
        let is_list = self.eat("(");
        let mut names = Vec::from_iter(self.word());
        while (is_list || is_python) && self.eat(",") {
            names.extend(self.word());
        }
        let is_whole = (!is_list || self.eat(")")) && self.eat(if is_python { ":" } else { "=>" });
        if !is_whole {
            self.at = start;
        }
        is_whole.then_some(names)
    }

    fn lambda(&mut self, parameters: Vec<&'s str>) -> Option<Kind<'s>> {
        let has_block = self.eat("{");
        if has_block {
            self.expect("return")?;
        }
        self.lambdas += 1;
        let body = Box::new(self.expression(Level::Choice)?);
        self.lambdas -= 1;
        if has_block {
            self.eat(";");
            self.expect("}")?;
        }
        Some(Kind::Lambda { parameters, body })
    }
}
