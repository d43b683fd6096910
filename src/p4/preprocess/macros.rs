//! Defining and expanding macros.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Kind, Preprocessor, Result, Symbol, Token, lexer, limits};

#[derive(Default)]
pub(super) struct Macro {
    /// Each parameter's position. None for a macro that takes no parentheses.
    parameters: Option<FxHashMap<Symbol, usize>>,
    is_variadic: bool,
    body: Vec<Token>,
    /// Set for `__LINE__` and its like, whose body is computed.
    is_dynamic: bool,
}

enum Pending {
    Token(Token),
    /// From here on the macro may be expanded again.
    EndOf(Symbol),
}

/// Tokens that are still to be looked at, the next one last.
struct Queue {
    pending: Vec<Pending>,
    /// Whether a macro's arguments may go on in the file.
    reads_file: bool,
}

impl Preprocessor<'_> {
    pub(super) fn predefine(&mut self) {
        let standard = ["__ASSEMBLER__", "__STDC__", "__STDC_HOSTED__"].map(|name| (name, "1"));
        for (name, number) in standard.iter().chain(self.builtins.macros) {
            let definition =
                Macro { body: vec![self.made_token(Kind::Number, number)], ..Macro::default() };
            self.macros.insert(self.out.symbols.intern(name), definition.into());
        }
        for name in ["__LINE__", "__FILE__", "__COUNTER__"] {
            let definition = Macro { is_dynamic: true, ..Macro::default() };
            self.macros.insert(self.out.symbols.intern(name), definition.into());
        }
    }

    pub(super) fn define(&mut self, line: &[Token]) -> Result<()> {
        let name = self.macro_name(line)?;
        self.charge(line.len())?;
        let mut definition = Macro::default();
        let mut body = &line[1..];
        if body.first().is_some_and(|&open| !open.spaced && self.spelling(open) == "(") {
            let Some(close) = body.iter().position(|&token| self.spelling(token) == ")") else {
                return self.fail("expected `)` after the macro's parameters", "");
            };
            definition = self.parameters(&body[1..close])?;
            body = &body[close + 1..];
        }
        definition.body = body.to_vec();
        self.macros.insert(name.symbol, definition.into());
        self.record_macro(name, Some(self.cx.sources.snippet(self.current).to_owned()));
        Ok(())
    }

    fn parameters(&mut self, list: &[Token]) -> Result<Macro> {
        let [comma, dots, rest] = [",", "...", "__VA_ARGS__"].map(|s| self.out.symbols.intern(s));
        let mut names = FxHashMap::default();
        let mut is_variadic = false;
        for parameter in list.split(|token| token.symbol == comma).filter(|_| !list.is_empty()) {
            let (name, takes_rest) = match parameter {
                [only] if only.symbol == dots => (Some(rest), true),
                [name] if name.kind == Kind::Word => (Some(name.symbol), false),
                [name, last] if last.symbol == dots => (Some(name.symbol), true),
                _ => (None, false),
            };
            if is_variadic || name.is_none_or(|name| names.insert(name, names.len()).is_some()) {
                return self.fail("malformed macro parameters", "expected distinct names");
            }
            is_variadic = takes_rest;
        }
        Ok(Macro { parameters: Some(names), is_variadic, ..Macro::default() })
    }

    /// Expands the macro named in the file, which may read its arguments from there.
    pub(super) fn expand_use(&mut self, name: Token) -> Result<Vec<Token>> {
        let mut tokens =
            self.expand(Queue { pending: vec![Pending::Token(name)], reads_file: true })?;
        if let Some(first) = tokens.first_mut() {
            (first.spaced, first.starts_line) = (name.spaced, name.starts_line);
        }
        Ok(tokens)
    }

    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.used.nesting += 1;
        self.within(limits::NESTING, self.used.nesting)?;
        self.charge(tokens.len())?;
        let pending = tokens.iter().rev().copied().map(Pending::Token).collect();
        let expanded = self.expand(Queue { pending, reads_file: false });
        self.used.nesting -= 1;
        expanded
    }

    fn expand(&mut self, mut queue: Queue) -> Result<Vec<Token>> {
        let mut done: Vec<Token> = Vec::new();
        while let Some(token) = self.pop(&mut queue) {
            let found = self.macros.get(&token.symbol).filter(|_| !token.painted);
            let is_tested = !queue.reads_file && self.ends_with_defined(&done);
            let Some(definition) = found.filter(|_| !is_tested).map(Rc::clone) else {
                done.push(token);
                continue;
            };
            let mut arguments = Vec::new();
            if let Some(parameters) = &definition.parameters {
                if !self.take_open_parenthesis(&mut queue)? {
                    done.push(token);
                    continue;
                }
                arguments =
                    self.arguments(&mut queue, token, parameters.len(), definition.is_variadic)?;
            }
            let mut body = match definition.is_dynamic {
                true => vec![self.dynamic_value(token)],
                false => self.substitute(&definition, &definition.body, &arguments)?,
            };
            if let Some(first) = body.first_mut() {
                first.spaced = token.spaced;
            }
            self.expanding.insert(token.symbol);
            queue.pending.push(Pending::EndOf(token.symbol));
            queue.pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(done)
    }

    /// Whether the next token is the operand of `defined`.
    fn ends_with_defined(&self, tokens: &[Token]) -> bool {
        let mut last = tokens.iter().rev().map(|&token| self.spelling(token));
        matches!((last.next(), last.next()), (Some("defined"), _) | (Some("("), Some("defined")))
    }

    fn pop(&mut self, queue: &mut Queue) -> Option<Token> {
        loop {
            match queue.pending.pop()? {
                Pending::EndOf(name) => drop(self.expanding.remove(&name)),
                Pending::Token(token) => {
                    let painted = token.painted || self.expanding.contains(&token.symbol);
                    return Some(Token { painted, ..token });
                }
            }
        }
    }

    fn take_open_parenthesis(&mut self, queue: &mut Queue) -> Result<bool> {
        if let Some(token) = self.pop(queue) {
            let is_open = self.spelling(token) == "(";
            queue.pending.extend((!is_open).then_some(Pending::Token(token)));
            return Ok(is_open);
        }
        if !queue.reads_file {
            return Ok(false);
        }
        let written = self.next_written()?;
        let is_open = self.spelling(written.token) == "(";
        self.lookahead = (!is_open).then_some(written);
        Ok(is_open)
    }

    fn next_argument_token(&mut self, queue: &mut Queue) -> Result<Option<Token>> {
        self.charge(1)?;
        let token = self.pop(queue);
        if token.is_some() || !queue.reads_file {
            return Ok(token);
        }
        let written = self.next_written()?;
        if written.token.kind == Kind::End {
            return Ok(None);
        }
        (self.current, self.current_end) = (self.current.to(written.span), written.place.end);
        Ok(Some(Token { starts_line: false, ..written.token }))
    }

    fn arguments(
        &mut self,
        queue: &mut Queue,
        name: Token,
        count: usize,
        is_variadic: bool,
    ) -> Result<Vec<Vec<Token>>> {
        let (mut arguments, mut argument) = (Vec::new(), Vec::new());
        let (start, mut depth) = (self.current, 0);
        loop {
            let Some(token) = self.next_argument_token(queue)? else {
                let title = format!("the arguments of `{}` never end", self.spelling(name));
                return Err(self.error(start, title, "expected a `)` for this macro"));
            };
            match self.spelling(token) {
                ")" if depth == 0 => break,
                "," if depth == 0 && !(is_variadic && arguments.len() + 1 == count) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(token);
        }
        if count > 0 || !argument.is_empty() || !arguments.is_empty() {
            arguments.push(argument);
        }
        if is_variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            let title =
                format!("wrong number of arguments for the macro `{}`", self.spelling(name));
            return self.fail(title, &format!("expected {count}, found {}", arguments.len()));
        }
        Ok(arguments)
    }

    /// `body` with its parameters replaced, and `#` and `##` applied.
    fn substitute(
        &mut self,
        definition: &Macro,
        body: &[Token],
        arguments: &[Vec<Token>],
    ) -> Result<Vec<Token>> {
        let position = |token: &Token| definition.parameters.as_ref()?.get(&token.symbol).copied();
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut result: Vec<Token> = Vec::new();
        // Whether a `##` waits for its right side, and whether its left side was empty.
        let (mut is_pasting, mut was_empty) = (false, true);
        let mut rest = body;
        while let [token, after @ ..] = rest {
            rest = after;
            let stringified = after.first().and_then(position);
            let mut piece = match (self.spelling(*token), position(token), stringified) {
                ("##", ..) => {
                    is_pasting = true;
                    continue;
                }
                ("#", _, Some(index)) => {
                    rest = &after[1..];
                    vec![self.stringify(&arguments[index])?]
                }
                ("__VA_OPT__", ..) if definition.is_variadic => {
                    let inside;
                    (inside, rest) = self.optional_part(after)?;
                    let is_wanted = arguments.last().is_some_and(|last| !last.is_empty());
                    self.substitute(definition, if is_wanted { inside } else { &[] }, arguments)?
                }
                (_, Some(index), _) => {
                    let is_pasted = after.first().is_some_and(|&next| self.spelling(next) == "##");
                    match &expanded[index] {
                        _ if is_pasting || is_pasted => arguments[index].clone(),
                        Some(tokens) => tokens.clone(),
                        None => expanded[index].insert(self.expand_all(&arguments[index])?).clone(),
                    }
                }
                _ => vec![*token],
            };
            self.charge(piece.len() + 1)?;
            if let Some(first) = piece.first_mut() {
                first.spaced = token.spaced;
            }
            let is_empty = piece.is_empty();
            if is_pasting && !was_empty {
                let is_rest =
                    definition.is_variadic && position(token) == Some(arguments.len() - 1);
                self.paste(&mut result, &piece, is_rest)?;
            } else {
                result.extend(piece);
            }
            was_empty = is_empty && (was_empty || !is_pasting);
            is_pasting = false;
        }
        Ok(result)
    }

    /// Splits what follows `__VA_OPT__` into the inside of its parentheses and the rest.
    fn optional_part<'t>(&mut self, tokens: &'t [Token]) -> Result<(&'t [Token], &'t [Token])> {
        let mut depth = 0;
        for (index, &token) in tokens.iter().enumerate() {
            match self.spelling(token) {
                "(" => depth += 1,
                ")" if depth == 1 => return Ok((&tokens[1..index], &tokens[index + 1..])),
                "__VA_OPT__" => break,
                _ if depth == 0 => break,
                ")" => depth -= 1,
                _ => {}
            }
        }
        self.fail("malformed `__VA_OPT__`", "in this macro")
    }

    fn paste(&mut self, result: &mut Vec<Token>, right: &[Token], is_rest: bool) -> Result<()> {
        match (result.pop(), right) {
            // `, ## __VA_ARGS__` drops the comma when there are no such arguments.
            (Some(left), []) if is_rest && self.spelling(left) == "," => {}
            (Some(left), [first, others @ ..]) => {
                let text = [self.spelling(left), self.spelling(*first)].concat();
                self.charge(text.len())?;
                for lexeme in lexer::scan_all(&text) {
                    let spaced = left.spaced && lexeme.range.start == 0;
                    let token = self.made_token(lexeme.kind, &text[lexeme.range]);
                    result.push(Token { spaced, ..token });
                }
                result.extend(others);
            }
            (left, _) => result.extend(left.iter().chain(right)),
        }
        Ok(())
    }

    fn stringify(&mut self, tokens: &[Token]) -> Result<Token> {
        self.charge(tokens.iter().map(|&token| self.spelling(token).len()).sum())?;
        Ok(self.string_token(&self.join(tokens)))
    }

    fn string_token(&mut self, text: &str) -> Token {
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
        self.made_token(Kind::String, &format!("\"{escaped}\""))
    }

    pub(super) fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.spelling(token));
        }
        text
    }

    fn dynamic_value(&mut self, name: Token) -> Token {
        self.is_unportable = true;
        let number = match self.spelling(name) {
            "__LINE__" => self.cx.sources.line(self.current),
            "__COUNTER__" => {
                self.used.counter += 1;
                self.used.counter - 1
            }
            _ => {
                let file = self.cx.sources.name(self.current.file).to_owned();
                return self.string_token(&file);
            }
        };
        self.made_token(Kind::Number, &number.to_string())
    }

    fn charge(&mut self, steps: usize) -> Result<()> {
        self.used.expansion += steps;
        self.within(limits::EXPANSION, self.used.expansion)
    }
}
