//! A monitor as text: the hop form of TPC, with every conversion spelt out.

use std::fmt::{self, Display, Formatter};

use super::{
    Alert, BinaryOp, Capacity, End, Expr, ExprKind, Monitor, Reduction, Scalar, StaticType, Stmt,
    StmtKind, Type, VariableId,
};

fn commas<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Scalar::Bool => write!(f, "bool"),
            Scalar::Bits(width) => write!(f, "bit<{width}>"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => write!(f, "{scalar}"),
            Type::List(item, Capacity::PerHop) => write!(f, "{item}[]"),
            Type::List(item, Capacity::Fixed(items)) => write!(f, "{item}[{items}]"),
        }
    }
}

impl Display for StaticType {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let keys =
            self.keys.iter().enumerate().map(|(at, key)| match self.prefixes.contains(&at) {
                true => format!("prefix<{}>", key.width()),
                false => key.to_string(),
            });
        let keys = match &keys.collect::<Vec<_>>()[..] {
            [] => return write!(f, "{}", self.value),
            [key] => key.clone(),
            keys => format!("({})", commas(keys)),
        };
        if self.is_set {
            write!(f, "set<{keys}>")
        } else {
            write!(f, "dict<{keys}, {}>", self.value)
        }
    }
}

impl Display for Monitor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for variable in &self.statics {
            writeln!(f, "control {} {};", variable.ty, variable.name)?;
        }
        for sensor in &self.sensors {
            let cells =
                if sensor.cells == 1 { String::new() } else { format!("[{}]", sensor.cells) };
            writeln!(f, "sensor {}{cells} {};", sensor.ty, sensor.name)?;
        }
        for (index, variable) in self.variables.iter().enumerate() {
            let kind = if variable.travels { "tele" } else { "local" };
            writeln!(f, "{kind} {} {};", variable.ty, self.variable_text(VariableId(index)))?;
        }
        if let Some(when) = &self.when {
            writeln!(f, "when {};", self.expr_text(when))?;
        }
        writeln!(f, "for switch in path {{")?;
        for (name, block) in [("init", &self.init), ("checker", &self.checker)] {
            if !block.is_empty() {
                writeln!(f, "    {name} {{")?;
                self.write_block(f, block, 2)?;
                writeln!(f, "    }}")?;
            }
        }
        writeln!(f, "}}")
    }
}

impl Monitor {
    /// Locals may share a name, so each is followed by its number.
    fn variable_text(&self, id: VariableId) -> String {
        let variable = &self.variables[id.0];
        if variable.travels { variable.name.clone() } else { format!("{}'{}", variable.name, id.0) }
    }

    fn write_block(&self, f: &mut Formatter, block: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        let (name, text) = (|id: &VariableId| self.variable_text(*id), |expr| self.expr_text(expr));
        for stmt in block {
            f.write_str(&indent)?;
            match &stmt.kind {
                StmtKind::Assign(variable, value) => {
                    writeln!(f, "{} = {};", name(variable), text(value))
                }
                StmtKind::AssignItem { list, index, value } => {
                    writeln!(f, "{}[{}] = {};", name(list), text(index), text(value))
                }
                StmtKind::Add { list, end, value } => {
                    let method = if *end == End::Front { "push" } else { "append" };
                    writeln!(f, "{}.{method}({});", name(list), text(value))
                }
                StmtKind::WriteSensor { sensor, index, value } => {
                    let cell = self.indexed_text(&self.sensors[sensor.0].name, index);
                    writeln!(f, "{cell} = {};", text(value))
                }
                StmtKind::If { condition, then, otherwise } => {
                    writeln!(f, "if ({}) {{", text(condition))?;
                    self.write_block(f, then, depth + 1)?;
                    if !otherwise.is_empty() {
                        writeln!(f, "{indent}}} else {{")?;
                        self.write_block(f, otherwise, depth + 1)?;
                    }
                    writeln!(f, "{indent}}}")
                }
                StmtKind::For { lists, body } => {
                    let names = commas(lists.iter().map(|(item, _)| name(item)));
                    let lists = commas(lists.iter().map(|(_, list)| text(list)));
                    writeln!(f, "for ({names} in {lists}) {{")?;
                    self.write_block(f, body, depth + 1)?;
                    writeln!(f, "{indent}}}")
                }
                StmtKind::Alert(alert) => {
                    writeln!(f, "{};", self.alert_text(&self.alerts[alert.0]))
                }
            }?;
        }
        Ok(())
    }

    fn alert_text(&self, alert: &Alert) -> String {
        let verb = if alert.rejects { "reject" } else { "report" };
        let listed = alert.values.iter().filter(|shown| shown.listed);
        let message = alert.message.iter().map(|message| format!("{message:?}"));
        match commas(message.chain(listed.map(|shown| self.expr_text(&shown.value)))) {
            arguments if arguments.is_empty() => verb.into(),
            arguments => format!("{verb}({arguments})"),
        }
    }

    fn indexed_text<'e>(&self, name: &str, keys: impl IntoIterator<Item = &'e Expr>) -> String {
        match self.exprs_text(keys) {
            keys if keys.is_empty() => name.into(),
            keys => format!("{name}[{keys}]"),
        }
    }

    fn exprs_text<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        commas(exprs.into_iter().map(|expr| self.expr_text(expr)))
    }

    fn operand_text(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..) => self.expr_text(expr),
            ExprKind::Binary(..) | ExprKind::Conditional(..) | ExprKind::ListsEqual(..) => {
                format!("({})", self.expr_text(expr))
            }
            _ => self.expr_text(expr),
        }
    }

    pub fn expr_text(&self, expr: &Expr) -> String {
        let is_bool = expr.ty == Type::Scalar(Scalar::Bool);
        let operand = |expr| self.operand_text(expr);
        let call = |name| format!("{name}({})", self.exprs_text(expr.operands()));
        match &expr.kind {
            ExprKind::Constant(value) if is_bool => (*value == 1).to_string(),
            ExprKind::Constant(value) => value.to_string(),
            ExprKind::Variable(variable) => self.variable_text(*variable),
            ExprKind::Builtin(builtin) => format!("%{}", builtin.name()),
            ExprKind::Field(field) => format!("%{}", self.fields[field.0].path),
            ExprKind::Static(id, keys) => {
                self.indexed_text(&format!("@{}", self.statics[id.0].name), keys)
            }
            ExprKind::Sensor(id, index) => {
                self.indexed_text(&self.sensors[id.0].name, index.as_deref())
            }
            ExprKind::Not(inner) => {
                format!("{}{}", if is_bool { "!" } else { "~" }, operand(inner))
            }
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ..) => call(op.symbol(false)),
            ExprKind::Binary(op, left, right) => {
                format!("{} {} {}", operand(left), op.symbol(is_bool), operand(right))
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                format!("{} ? {} : {}", operand(condition), operand(then), operand(otherwise))
            }
            ExprKind::Cast(inner) => format!("({}) {}", expr.ty, operand(inner)),
            ExprKind::Hash(_) => call("hash"),
            ExprKind::List(items) => format!("[{}]", self.exprs_text(items)),
            ExprKind::Length(_) => call("length"),
            ExprKind::Item { list, index } => self.indexed_text(&operand(list), [&**index]),
            ExprKind::Reduce { op, item, list, body } => {
                let name = match op {
                    Reduction::Any => "any",
                    Reduction::Sum => "sum",
                    Reduction::Min => "min",
                    Reduction::Max => "max",
                };
                let (item, body) = (self.variable_text(*item), self.expr_text(body));
                format!("{name}({item} in {}: {body})", operand(list))
            }
            ExprKind::Distinct(_) => call("distinct"),
            ExprKind::ListsEqual(left, right) => format!("{} == {}", operand(left), operand(right)),
        }
    }
}

impl BinaryOp {
    /// How it is written, in TPC and in P4.
    pub fn symbol(self, is_bool: bool) -> &'static str {
        match self {
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::SaturatingAdd => "|+|",
            BinaryOp::SaturatingSubtract => "|-|",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Remainder => "%",
            BinaryOp::ShiftLeft => "<<",
            BinaryOp::ShiftRight => ">>",
            BinaryOp::And if is_bool => "&&",
            BinaryOp::And => "&",
            BinaryOp::Or if is_bool => "||",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::Concatenate => "++",
            BinaryOp::Min => "min",
            BinaryOp::Max => "max",
            BinaryOp::Equal => "==",
            BinaryOp::Less => "<",
        }
    }
}
