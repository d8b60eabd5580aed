//! What the host code of an image gives to the functions that it calls, and what its own return.

use super::HostCode;
use super::x86::{self, Flow, Value};

/// Items are named as in [`HostCode`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    /// The address of an item, and whether the loader decides whose that is.
    Item(usize, bool),
    /// A number, or the address of something that has no symbol.
    Constant(u64),
    /// What a function has returned, and whether the loader decides whose that is.
    Result(usize, bool),
}

pub struct HostCall {
    /// `None` in a function whose symbol was stripped.
    pub by: Option<usize>,
    /// The function, and whether the loader decides whose that is.
    pub callee: Option<(usize, bool)>,
    /// The first two.
    pub arguments: [Option<Argument>; 2],
}

impl HostCode {
    fn argument(&self, value: Value) -> Option<Argument> {
        match value {
            Value::Constant(address) => {
                let item = self.item_at(address);
                Some(item.map_or(Argument::Constant(address), |(it, dynamic)| {
                    Argument::Item(it, dynamic)
                }))
            }
            Value::Loaded(slot) => self
                .item_at(slot)
                .filter(|(_, dynamic)| *dynamic)
                .map(|(it, _)| Argument::Item(it, true)),
            Value::Result(callee) => self
                .item_at(callee)
                .map(|(it, dynamic)| Argument::Result(it, dynamic)),
        }
    }

    /// The calls whose first argument `wanted` accepts. This decodes all the code again.
    pub fn calls_with(&self, wanted: impl Fn(Argument) -> bool) -> Vec<HostCall> {
        let mut calls = Vec::new();
        for (address, code) in self.stretches() {
            x86::follow(code, address, |flow| {
                let Flow::Call(call, values) = flow else {
                    return;
                };
                let arguments = values.map(|it| self.argument(it?));
                calls.extend(arguments[0].is_some_and(&wanted).then(|| HostCall {
                    by: self.function_around(call.site),
                    callee: self.item_at(call.target),
                    arguments,
                }));
            });
        }
        calls
    }

    /// What the function returns, if it calls nothing and that is the address of code.
    pub fn returned_address(&self, function: usize) -> Option<Argument> {
        let mut results = Vec::new();
        x86::follow(self.body(function), self.items[function].address, |flow| {
            results.push(if let Flow::Return(Some(value)) = flow {
                self.argument(value)
            } else {
                None
            });
        });
        let is_code = |it: &Argument| match *it {
            Argument::Item(item, _) => self.items[item].function,
            Argument::Constant(address) => self.is_code(address),
            Argument::Result(..) => false,
        };
        <[_; 1]>::try_from(results).ok()?[0].filter(is_code)
    }
}
