//! Finds as many of a list of edits as can be made together.

use std::collections::VecDeque;

use base::support::process::check_interrupt;
use base::support::{Result, in_parallel};

/// A group of edits that fails and is no larger than this is tried one by one, and not in halves.
const FEW: usize = 4;

#[derive(Clone, Copy)]
pub struct Plan {
    /// How many edits are tried together at first.
    pub first_size: usize,
    pub jobs: usize,
    /// Whether every large group is tried before any small one, since each that goes makes the rest
    /// quicker to try.
    pub is_largest_first: bool,
}

impl Plan {
    /// Puts the parts of a group that will not do into `queue`.
    fn split<E: Clone>(self, group: &[E], queue: &mut VecDeque<Vec<E>>) {
        let size = match group.len() {
            ..=FEW => 1,
            all => all.div_ceil(2),
        };
        let parts = group
            .chunks(size)
            .filter(|_| group.len() > 1)
            .map(<[E]>::to_vec);
        match self.is_largest_first {
            true => queue.extend(parts),
            false => parts.rev().for_each(|part| queue.push_front(part)),
        }
    }
}

/// `make` is given the kept edits with some more, and gives a candidate if that is worth measuring.
/// `measure` gives it back if it will do, and is called for up to `jobs` at once. `improved` hears
/// of each result that is kept.
pub fn search<E: Clone + Send + Sync, C: Send, T: Send>(
    edits: &[E],
    plan @ Plan {
        first_size, jobs, ..
    }: Plan,
    mut make: impl FnMut(&[E]) -> Option<C>,
    measure: impl Fn(C) -> Result<Option<T>> + Sync,
    mut improved: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut queue: VecDeque<Vec<E>> = edits.chunks(first_size.max(1)).map(<[E]>::to_vec).collect();
    let mut kept: Vec<E> = Vec::new();
    while !queue.is_empty() {
        let mut wave = Vec::new();
        while wave.len() < jobs
            && let Some(group) = queue.pop_front()
        {
            check_interrupt()?;
            match make(&[&kept[..], &group].concat()) {
                Some(candidate) => wave.push((group, candidate)),
                None => plan.split(&group, &mut queue),
            }
        }
        let (groups, wave): (Vec<_>, Vec<_>) = wave.into_iter().unzip();
        let mut results = Vec::from_iter(groups.iter().map(|_| Ok(None)));
        let work = wave.into_iter().zip(&mut results).collect();
        in_parallel(jobs, work, |(it, result)| *result = measure(it));
        let (mut others, mut refused, mut error) = (Vec::new(), Vec::new(), None);
        let before = kept.len();
        for (group, result) in groups.into_iter().zip(results) {
            match result {
                Ok(Some(made)) if kept.len() == before => {
                    kept.extend(group);
                    improved(made)?;
                }
                // Each will do alone, and most likely all will together.
                Ok(Some(_)) => others.extend(group),
                Ok(None) => refused.push(group),
                Err(own) => error = error.or(Some(own)),
            }
        }

        error.map_or_else(check_interrupt, Err)?;
        for group in refused.iter().rev() {
            plan.split(group, &mut queue);
        }
        if !others.is_empty() {
            queue.push_front(others);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn all_goes_but_what_is_needed_and_one_of_two_that_stand_in_for_each_other(
            needed in prop::collection::btree_set(2..40usize, 0..6), first_size in 1..50usize, jobs in 1..5usize, is_largest_first: bool,
        ) {
            let mut best = Vec::new();
            let make = |gone: &[usize]| gone.iter().all(|it| !needed.contains(it)).then(|| gone.to_vec());
            let measure = |gone: Vec<usize>| Ok(Some(gone).filter(|it| !it.contains(&0) || !it.contains(&1)));
            search(&Vec::from_iter(0..40), Plan { first_size, jobs, is_largest_first }, make, measure, |gone| { best = gone; Ok(()) }).unwrap();
            prop_assert_eq!(best.len(), 39 - needed.len());
        }
    }
}
