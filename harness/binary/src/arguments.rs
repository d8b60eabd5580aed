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
                let item = item.map(|(it, dynamic)| Argument::Item(it, dynamic));
                item.or(Some(Argument::Constant(address)))
            }
            Value::Loaded(slot) => {
                let (item, dynamic) = self.item_at(slot)?;
                dynamic.then_some(Argument::Item(item, true))
            }
            Value::Result(callee) => {
                let (item, dynamic) = self.item_at(callee)?;
                Some(Argument::Result(item, dynamic))
            }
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
            results.push(match flow {
                Flow::Return(Some(value)) => self.argument(value),
                _ => None,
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
