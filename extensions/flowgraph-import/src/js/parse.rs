//! From source to [`Js`]. Nothing else knows the parser.

use super::Outcome;
use super::tree::Js;
use flowgraph::Value;
use oxc_allocator::Allocator;
use oxc_ast::ast::{
    Argument, ArrayExpressionElement, ArrowFunctionBody, BindingPattern, CallExpression,
    ChainElement, Expression, FormalParameters, MemberExpression, ObjectPropertyKind, PropertyKey,
    PropertyKind, Statement,
};
use oxc_parser::Parser;
use oxc_span::SourceType;

/// The parser recurses on each of these and has no bound of its own.
const OPENERS: [&str; 12] = [
    "typeof", "void", "delete", "await", "yield", "new", "if", "do", "for", "while", "with",
    "class",
];
const MOST_OPERATORS: usize = 1000;
const DEEPEST: usize = 100;

pub(super) fn parse(source: &str) -> Outcome<Js> {
    let marks = source.matches(|c| "([{`!~+-?:=*<".contains(c)).count();
    let words =
        source.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| OPENERS.contains(word));
    if marks + words.count() > MOST_OPERATORS {
        return Err(format!("it has more than {MOST_OPERATORS} operators and brackets"));
    }
    let source = source.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    if source.is_empty() {
        return Ok(Js::undefined());
    }
    let (arena, wrapped) = (Allocator::default(), format!("({source}\n)"));
    let parsed = Parser::new(&arena, &wrapped, SourceType::cjs()).parse();
    match &parsed.program.body[..] {
        [Statement::ExpressionStatement(only)] if parsed.diagnostics.is_empty() => {
            Reader::default().expression(&only.expression)
        }
        _ => Err("it is not a JavaScript expression".into()),
    }
}

#[derive(Default)]
struct Reader {
    depth: usize,
    /// How many names were made up for patterns.
    made_up: usize,
}

/// One `.key`, `[key]` or `(arguments)`.
enum Link {
    Key(Js),
    Call(Vec<Js>),
}

fn lacks<T>(what: &str) -> Outcome<T> {
    Err(format!("{what} cannot be translated"))
}

impl Reader {
    fn deeper<T>(
        &mut self,
        levels: usize,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.depth += levels;
        let read =
            if self.depth > DEEPEST { Err("it nests too deeply".into()) } else { read(self) };
        self.depth -= levels;
        read
    }

    fn expression(&mut self, expression: &Expression) -> Outcome<Js> {
        self.deeper(1, |this| this.convert(expression))
    }

    fn boxed(&mut self, expression: &Expression) -> Outcome<Box<Js>> {
        self.expression(expression).map(Box::new)
    }

    fn convert(&mut self, expression: &Expression) -> Outcome<Js> {
        use Expression as E;
        Ok(match expression {
            E::NullLiteral(_) => Js::Literal(Value::Null),
            E::BooleanLiteral(it) => Js::Literal(it.value.into()),
            E::NumericLiteral(it) if it.value.is_finite() => Js::Literal(it.value.into()),
            E::StringLiteral(it) if !it.lone_surrogates => Js::Literal(it.value.as_str().into()),
            E::RegExpLiteral(it) => Js::Regex {
                pattern: it.regex.pattern.text.to_string(),
                flags: it.regex.flags.to_string(),
            },
            E::TemplateLiteral(it) => {
                let mut parts = Vec::new();
                for (at, text) in it.quasis.iter().enumerate() {
                    parts
                        .push(Js::Literal(text.value.cooked.as_deref().unwrap_or_default().into()));
                    parts.extend(
                        it.expressions.get(at).map(|part| self.expression(part)).transpose()?,
                    );
                }
                Js::Template(parts)
            }
            E::Identifier(it) => Js::Name(it.name.to_string()),
            E::ParenthesizedExpression(it) => self.expression(&it.expression)?,
            E::ArrayExpression(it) => {
                let elements = it.elements.iter().map(|element| match element {
                    ArrayExpressionElement::SpreadElement(it) => {
                        self.boxed(&it.argument).map(Js::Spread)
                    }
                    other => {
                        other.as_expression().map_or(lacks("a hole"), |it| self.expression(it))
                    }
                });
                Js::Array(elements.collect::<Outcome<_>>()?)
            }
            E::ObjectExpression(it) => Js::Object(
                it.properties.iter().map(|it| self.property(it)).collect::<Outcome<_>>()?,
            ),
            E::UnaryExpression(it) => Js::Unary(it.operator.as_str(), self.boxed(&it.argument)?),
            E::BinaryExpression(it) => {
                Js::Binary(it.operator.as_str(), self.boxed(&it.left)?, self.boxed(&it.right)?)
            }
            E::LogicalExpression(it) => {
                Js::Binary(it.operator.as_str(), self.boxed(&it.left)?, self.boxed(&it.right)?)
            }
            E::ConditionalExpression(it) => Js::If(
                self.boxed(&it.test)?,
                self.boxed(&it.consequent)?,
                self.boxed(&it.alternate)?,
            ),
            E::NewExpression(it) => match &it.callee {
                E::Identifier(name) => {
                    Js::New(name.name.to_string(), self.arguments(&it.arguments)?)
                }
                _ => return lacks("this `new`"),
            },
            E::ArrowFunctionExpression(it) if !it.r#async => {
                let body = match (&it.body, it.body.as_expression()) {
                    (ArrowFunctionBody::FunctionBody(body), _) => self.block(&body.statements)?,
                    (_, body) => body.map(|body| self.expression(body)).transpose()?,
                };
                self.function(&it.params, body)?
            }
            E::FunctionExpression(it) if !it.r#async && !it.generator => {
                let body = it.body.as_ref().map(|body| self.block(&body.statements)).transpose()?;
                self.function(&it.params, body.flatten())?
            }
            E::ChainExpression(it) => match &it.expression {
                ChainElement::CallExpression(call) => self.chain(Some(call), None)?,
                other => self.chain(None, other.as_member_expression())?,
            },
            E::CallExpression(call) => self.chain(Some(call), None)?,
            E::AssignmentExpression(_) | E::UpdateExpression(_) => return lacks("an assignment"),
            other => self.chain(None, other.as_member_expression())?,
        })
    }

    /// Reads a chain from its last link.
    fn chain<'t, 'a>(
        &mut self,
        mut call: Option<&'t CallExpression<'a>>,
        mut member: Option<&'t MemberExpression<'a>>,
    ) -> Outcome<Js> {
        let mut links = Vec::new();
        let root = loop {
            let level = links.len();
            let (link, optional, base) = self.deeper(level, |this| {
                Ok(match (call, member) {
                    (Some(it), _) => {
                        (Link::Call(this.arguments(&it.arguments)?), it.optional, &it.callee)
                    }
                    (_, Some(MemberExpression::StaticMemberExpression(it))) => (
                        Link::Key(Js::Literal(it.property.name.as_str().into())),
                        it.optional,
                        &it.object,
                    ),
                    (_, Some(MemberExpression::ComputedMemberExpression(it))) => {
                        (Link::Key(this.expression(&it.expression)?), it.optional, &it.object)
                    }
                    _ => return lacks("this syntax"),
                })
            })?;
            links.push((link, optional));
            call = if let Expression::CallExpression(it) = base { Some(it) } else { None };
            member = base.as_member_expression();
            if call.is_none() && member.is_none() {
                break self.deeper(level, |this| this.expression(base))?;
            }
        };
        let (mut bases, mut chain) = (Vec::new(), root);
        for (link, optional) in links.into_iter().rev() {
            if optional {
                bases.push(std::mem::replace(&mut chain, Js::Base));
            }
            chain = match link {
                Link::Key(key) => Js::Member(Box::new(chain), Box::new(key)),
                Link::Call(arguments) => Js::Call(Box::new(chain), arguments),
            };
        }
        Ok(bases
            .into_iter()
            .rfold(chain, |rest, base| Js::Optional(Box::new(base), Box::new(rest))))
    }

    fn arguments(&mut self, all: &[Argument]) -> Outcome<Vec<Js>> {
        let one = |argument: &Argument| match argument {
            Argument::SpreadElement(it) => self.boxed(&it.argument).map(Js::Spread),
            other => other.as_expression().map_or(lacks("this argument"), |it| self.expression(it)),
        };
        all.iter().map(one).collect()
    }

    fn key(&mut self, key: &PropertyKey) -> Outcome<Js> {
        match (key, key.as_expression()) {
            (PropertyKey::StaticIdentifier(it), _) => Ok(Js::Literal(it.name.as_str().into())),
            (_, computed) => computed.map_or(lacks("this key"), |it| self.expression(it)),
        }
    }

    fn property(&mut self, property: &ObjectPropertyKind) -> Outcome<(Option<Js>, Js)> {
        match property {
            ObjectPropertyKind::SpreadProperty(it) => Ok((None, self.expression(&it.argument)?)),
            ObjectPropertyKind::ObjectProperty(it) if it.kind == PropertyKind::Init => {
                Ok((Some(self.key(&it.key)?), self.expression(&it.value)?))
            }
            ObjectPropertyKind::ObjectProperty(_) => lacks("a getter or setter"),
        }
    }

    fn function(&mut self, parameters: &FormalParameters, body: Option<Js>) -> Outcome<Js> {
        if parameters.rest.is_some() || parameters.items.iter().any(|it| it.initializer.is_some()) {
            return lacks("a rest or default parameter");
        }
        let mut parts = Vec::new();
        let names = parameters.items.iter().map(|it| self.pattern(&it.pattern, &mut parts));
        let names = names.collect::<Outcome<_>>()?;
        Ok(Js::Function(names, Box::new(bound(parts, body.unwrap_or_else(Js::undefined))?)))
    }

    /// The name of the whole value. What is taken out of it is added to `parts`.
    fn pattern(
        &mut self,
        pattern: &BindingPattern,
        parts: &mut Vec<(String, Js)>,
    ) -> Outcome<String> {
        let inner: Vec<_> = match pattern {
            BindingPattern::BindingIdentifier(it) => return Ok(it.name.to_string()),
            BindingPattern::ObjectPattern(it) if it.rest.is_none() => it
                .properties
                .iter()
                .map(|it| Ok((self.key(&it.key)?, &it.value)))
                .collect::<Outcome<_>>()?,
            BindingPattern::ArrayPattern(it) if it.rest.is_none() => {
                let all = it.elements.iter().enumerate();
                all.filter_map(|(at, it)| Some((Js::Literal(at.into()), it.as_ref()?))).collect()
            }
            _ => return lacks("a rest or default in a pattern"),
        };
        self.made_up += 1;
        let whole = format!("whole {}", self.made_up);
        for (key, pattern) in inner {
            let at = parts.len();
            let name = self.deeper(1, |this| this.pattern(pattern, parts))?;
            parts.insert(at, (name, Js::Member(Box::new(Js::Name(whole.clone())), Box::new(key))));
        }
        Ok(whole)
    }

    /// What the statements return; `None` if they return nothing.
    fn block(&mut self, statements: &[Statement]) -> Outcome<Option<Js>> {
        let Some((first, rest)) = statements.split_first() else { return Ok(None) };
        self.deeper(1, |this| match first {
            Statement::EmptyStatement(_) => this.block(rest),
            Statement::BlockStatement(it) if rest.is_empty() => this.block(&it.body),
            Statement::ReturnStatement(it) => {
                it.argument.as_ref().map_or(Ok(Js::undefined()), |it| this.expression(it)).map(Some)
            }
            Statement::VariableDeclaration(it) => {
                let mut parts = Vec::new();
                for declared in &it.declarations {
                    let value = declared.init.as_ref().map(|it| this.expression(it)).transpose()?;
                    let at = parts.len();
                    let name = this.pattern(&declared.id, &mut parts)?;
                    parts.insert(at, (name, value.unwrap_or_else(Js::undefined)));
                }
                let rest = this.deeper(parts.len(), |this| this.block(rest))?;
                rest.map(|rest| bound(parts, rest)).transpose()
            }
            Statement::IfStatement(it) => {
                let then = this.returning(&it.consequent)?;
                let otherwise = match &it.alternate {
                    Some(other) if rest.is_empty() => this.block(std::slice::from_ref(other))?,
                    Some(other) => Some(this.returning(other)?),
                    None => this.block(rest)?,
                };
                let otherwise = Box::new(otherwise.unwrap_or_else(Js::undefined));
                Ok(Some(Js::If(this.boxed(&it.test)?, Box::new(then), otherwise)))
            }
            _ => lacks("a statement other than `const`, `if` and `return`"),
        })
    }

    /// A branch that returns on every path.
    fn returning(&mut self, branch: &Statement) -> Outcome<Js> {
        fn returns(statement: &Statement) -> bool {
            match statement {
                Statement::BlockStatement(it) => it.body.last().is_some_and(returns),
                Statement::IfStatement(it) => it.alternate.as_ref().is_some_and(returns),
                other => matches!(other, Statement::ReturnStatement(_)),
            }
        }
        let result = self.block(std::slice::from_ref(branch))?.filter(|_| returns(branch));
        result.map_or(lacks("an `if` that does not return"), Ok)
    }
}

fn bound(parts: Vec<(String, Js)>, body: Js) -> Outcome<Js> {
    if parts.len() > DEEPEST {
        return Err("it has too many variables".into());
    }
    Ok(parts
        .into_iter()
        .rfold(body, |body, (name, value)| Js::Let(name, Box::new(value), Box::new(body))))
}
