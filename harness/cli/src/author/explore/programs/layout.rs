//! What is wrong with where a linked cubin has a program's variables. This needs no GPU.

use itertools::Itertools;

use super::model::{Program, Space, Variable};
use super::source::VARIABLE;
use binary::{Placement, placements};

/// The last such word is the variable's, since a module's id may have another's name.
fn variable_of<'a>(program: &'a Program, symbol: &str) -> Option<&'a Variable> {
    let (_, rest) = symbol.rsplit_once(VARIABLE)?;
    let digits = rest.split(|it: char| !it.is_ascii_digit()).next()?;
    program.variable(digits.parse().ok()?)
}

fn own_flaw(placed: &Placement<'_>, variable: Option<&Variable>) -> Option<&'static str> {
    if placed.end() > placed.section_size {
        return Some("lies outside");
    }
    let variable = variable?;
    let alignment = variable.alignment.unwrap_or(variable.width) as u64;
    let elements = (0..variable.length).map(|it| variable.element(it).to_le_bytes());
    let wanted = elements.flat_map(|it| it.into_iter().take(variable.width));
    let held = placed.bytes.into_iter().flatten().copied();
    // Link-time optimisation may split an array, or keep a part of it.
    let is_whole = placed.size == (variable.width * variable.length) as u64;
    let has_its_value = held.pad_using(placed.size as usize, |_| 0).eq(wanted);
    let has_pointers = !variable.has_numbers() && variable.space != Space::Shared;
    let is_null = |slot: usize| {
        let word = placed.bytes.and_then(|it| it.get(8 * slot..8 * slot + 8));
        word == Some(&[0; 8]) && !placed.relocated.contains(&(8 * slot as u64))
    };
    if is_whole && variable.has_numbers() && !has_its_value {
        Some("has another value in")
    } else if is_whole && has_pointers && (0..variable.length).any(is_null) {
        Some("has lost an address in")
    } else if is_whole
        && (!placed.offset.is_multiple_of(alignment) || placed.section_alignment < alignment)
    {
        Some("has lost its alignment in")
    } else {
        None
    }
}

/// Each is the flaw and its section, with the symbol that has it. The gravest is first.
pub fn flaws(program: &Program, cubin: &[u8]) -> Vec<(String, String)> {
    let all = match placements(cubin) {
        Ok(all) => all,
        Err(error) => return vec![("the cubin cannot be read".to_owned(), error.to_string())],
    };
    let own = all
        .iter()
        .filter_map(|it| Some((own_flaw(it, variable_of(program, &it.name))?, it)));
    // Equal constants may share their bytes, and kernels that never run together their shared memory.
    let overlaps = all.iter().tuple_windows().filter(|(a, b)| {
        a.section == b.section && b.offset < a.end() && a.section.starts_with(".nv.global")
    });
    let overlaps = overlaps.map(|(_, it)| ("overlaps another in", it));
    let found = own
        .chain(overlaps)
        .sorted_by_key(|it| it.0 != "lies outside");
    let said = |(flaw, it): (&str, &Placement<'_>)| {
        let section = it.section.split_inclusive('.').take(3).join("");
        (
            format!("a variable {flaw} {}", section.trim_end_matches('.')),
            it.name.clone(),
        )
    };
    found.map(said).collect()
}
