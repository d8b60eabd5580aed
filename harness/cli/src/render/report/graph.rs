//! Lays out a variant's link graph, from the sources on the left to what is built last.

use std::collections::HashMap;

use itertools::{Itertools, chain, iproduct};
use serde::Serialize;

use suite::scenario::{Cudart, Step, StepKind, Tool, Variant};

/// A drawing of more says less than the commands do.
const MOST_FILES: usize = 80;
const LONGEST_LABEL: usize = 32;

// In pixels. The page sets the labels in a monospaced font of this advance.
const ADVANCE: f32 = 7.3;
const SMALL_ADVANCE: f32 = 6.1;
const BOX_HEIGHT: f32 = 38.0;
const PADDING: f32 = 10.0;
const GAP_ACROSS: f32 = 38.0;
const GAP_DOWN: f32 = 12.0;

#[derive(Debug, Default, PartialEq, Serialize)]
struct Node {
    label: String,
    detail: String,
    class: &'static str,
    x: f32,
    y: f32,
    width: f32,
    height: f32,
}

#[derive(Debug, PartialEq, Serialize)]
struct Edge {
    path: String,
    /// Whether it ends at a step, and does not run on past one.
    arrives: bool,
    /// Whether the step only waits for the file, and is not given it.
    waits: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Graph {
    width: f32,
    height: f32,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// A file, or the lane in which a file's edge passes a layer. A lane has no height.
struct Spot {
    node: Node,
    layer: usize,
    /// Each with whether it is only waited for.
    from: Vec<(usize, bool)>,
}

impl Spot {
    fn uses(&self, other: usize) -> bool {
        self.from.iter().any(|(from, _)| *from == other)
    }

    fn middle(&self) -> f32 {
        self.node.y + self.node.height / 2.0
    }
}

/// Returns its index.
fn add(spots: &mut Vec<Spot>, node: Node, layer: usize, from: Vec<(usize, bool)>) -> usize {
    spots.push(Spot { node, layer, from });
    spots.len() - 1
}

fn describe(step: &Step) -> (&'static str, String) {
    let (class, kind) = match step.kind {
        StepKind::Object => ("part", "object"),
        StepKind::Archive => ("part", "archive"),
        StepKind::DeviceLink => ("part", "device link"),
        StepKind::Ptx => ("part", "PTX"),
        StepKind::Cubin => ("part", "cubin"),
        StepKind::Fatbin => ("part", "fatbin"),
        StepKind::Command => ("part", step.command.first().map_or("command", |tool| tool)),
        StepKind::Shared => ("image", "shared"),
        StepKind::Executable => ("image", "program"),
        StepKind::Cmake => ("image", "CMake"),
    };
    let traits = [
        Some(kind.to_owned()),
        step.rdc.then(|| "rdc".to_owned()),
        (step.with == Tool::Host).then(|| "host".to_owned()),
        (step.cudart == Some(Cudart::Shared)).then(|| "libcudart.so".to_owned()),
        step.toolkit.as_ref().map(ToString::to_string),
    ];
    (class, traits.iter().flatten().join(", "))
}

fn boxed(name: &str, (class, detail): (&'static str, String)) -> Node {
    let fit = |text: &str| match text.char_indices().nth_back(LONGEST_LABEL) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text.to_owned(),
    };
    let (label, detail) = (fit(name), fit(&detail));
    let across = |text: &str, advance| text.chars().count() as f32 * advance;
    let width = across(&label, ADVANCE).max(across(&detail, SMALL_ADVANCE));
    Node {
        width: (width + 2.0 * PADDING).ceil(),
        height: BOX_HEIGHT,
        label,
        detail,
        class,
        ..Node::default()
    }
}

/// Puts each step one layer after its last input, and each source just before its first use.
fn layered(variant: &Variant) -> Vec<Spot> {
    let mut spots: Vec<Spot> = Vec::new();
    let mut made: Vec<(&Step, usize)> = Vec::new();
    let mut sources: HashMap<&str, usize> = HashMap::new();
    for step in &variant.steps {
        let mut from: Vec<(usize, bool)> = Vec::new();
        for file in step.files() {
            let maker = made.iter().find(|(earlier, _)| earlier.name.covers(file));
            let node = boxed(file, ("source", "source".to_owned()));
            let source = || add(&mut spots, node, 0, Vec::new());
            let spot = maker.map_or_else(|| *sources.entry(file).or_insert_with(source), |it| it.1);
            if from.iter().all(|(earlier, _)| *earlier != spot) {
                from.push((spot, step.inputs.iter().all(|input| input != file)));
            }
        }
        let layer = from.iter().map(|(spot, _)| spots[*spot].layer + 1).max();
        let node = boxed(step.name.as_str(), describe(step));
        made.push((step, add(&mut spots, node, layer.unwrap_or(0), from)));
    }
    for source in sources.into_values() {
        let users = spots.iter().filter(|spot| spot.uses(source));
        let first_use = users.map(|spot| spot.layer).min();
        spots[source].layer = first_use.unwrap_or(1) - 1;
    }
    spots
}

/// Leads each edge that passes a layer through a lane there, so that it crosses no box.
fn add_lanes(spots: &mut Vec<Spot>) {
    let mut lanes: HashMap<(usize, usize), usize> = HashMap::new();
    for to in 0..spots.len() {
        for edge in 0..spots[to].from.len() {
            let (origin, waits) = spots[to].from[edge];
            let mut from = origin;
            for layer in spots[origin].layer + 1..spots[to].layer {
                let lane = || add(spots, Node::default(), layer, vec![(from, waits)]);
                from = *lanes.entry((origin, layer)).or_insert_with(lane);
                spots[from].from[0].1 &= waits;
            }
            spots[to].from[edge].0 = from;
        }
    }
}

/// Orders a layer by the mean height of each spot's neighbours, and stacks it round y = 0.
fn stack(spots: &mut [Spot], layer: usize, by_users: bool) {
    let pull = |index: usize| {
        let neighbours = match by_users {
            true => spots.iter().filter(|spot| spot.uses(index)).collect_vec(),
            false => spots[index].from.iter().map(|it| &spots[it.0]).collect(),
        };
        match neighbours.len() {
            0 => spots[index].middle(),
            count => neighbours.into_iter().map(Spot::middle).sum::<f32>() / count as f32,
        }
    };
    let own = spots.iter().positions(|spot| spot.layer == layer);
    let mut own: Vec<(f32, usize)> = own.map(|index| (pull(index), index)).collect();
    own.sort_by(|a, b| a.0.total_cmp(&b.0));
    let room = |spot: &Spot| spot.node.height + GAP_DOWN;
    let mut y = -own.iter().map(|(_, i)| room(&spots[*i])).sum::<f32>() / 2.0;
    for (_, index) in own {
        spots[index].node.y = y + GAP_DOWN / 2.0;
        y += room(&spots[index]);
    }
}

/// `None` if it is too large to draw.
pub fn of(variant: &Variant) -> Option<Graph> {
    let steps = variant.steps.iter();
    if steps.map(|step| step.files().count().max(1)).sum::<usize>() > MOST_FILES {
        return None;
    }
    let mut spots = layered(variant);
    add_lanes(&mut spots);
    let layers = 0..spots.iter().map(|spot| spot.layer + 1).max()?;
    let forwards = iproduct!(layers.clone(), [false]);
    let back = iproduct!(layers.clone().rev(), [true]);
    for (layer, by_users) in chain!(forwards.clone(), back, forwards) {
        stack(&mut spots, layer, by_users);
    }

    let top = spots.iter().map(|spot| spot.node.y).fold(0.0, f32::min) - GAP_DOWN / 2.0;
    let mut x = 2.0;
    for layer in layers {
        let own = spots.iter_mut().filter(|spot| spot.layer == layer);
        let own: Vec<&mut Node> = own.map(|spot| &mut spot.node).collect();
        let width = own.iter().map(|node| node.width).fold(0.0, f32::max);
        for node in own {
            (node.x, node.y, node.width) = (x, node.y - top, width);
        }
        x += width + GAP_ACROSS;
    }
    let mut edges = Vec::new();
    for spot @ Spot { node: to, .. } in &spots {
        for &(from, waits) in &spot.from {
            let (from, y1, y2) = (&spots[from].node, spots[from].middle(), spot.middle());
            let (x1, x2, arrives) = (from.x + from.width, to.x - 8.0, to.height > 0.0);
            let bend = x1 + GAP_ACROSS / 2.0 - 4.0;
            let end = if arrives { to.x } else { to.x + to.width };
            edges.push(Edge {
                path: format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}H{end}"),
                waits,
                arrives,
            });
        }
    }
    let nodes = spots.into_iter().map(|spot| spot.node);
    Some(Graph {
        width: x - GAP_ACROSS + 2.0,
        height: -2.0 * top,
        nodes: nodes.filter(|node| node.height > 0.0).collect(),
        edges,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use suite::scenario::testing::scenario;

    #[test]
    fn boxes_keep_apart_and_a_long_edge_gets_a_lane() {
        let yaml = "title: t
sources: { a.cu: '', b.cu: '' }
build:
  a.o: { kind: object, inputs: [a.cu] }
  b.o: { kind: object, inputs: [b.cu] }
  liba.a: { kind: archive, inputs: [a.o] }
  app: { kind: executable, inputs: [b.o, liba.a] }
expect: success";
        let graph = of(&scenario(yaml).variants[0]).unwrap();
        assert_eq!(graph.nodes.len(), 6);
        let passing = graph.edges.iter().filter(|edge| !edge.arrives).count();
        assert_eq!((graph.edges.len(), passing), (6, 1));
        for (index, a) in graph.nodes.iter().enumerate() {
            assert!(a.x + a.width <= graph.width && a.y >= 0.0 && a.y + a.height <= graph.height);
            for b in &graph.nodes[..index] {
                assert!(a.x != b.x || (a.y - b.y).abs() > BOX_HEIGHT, "{a:?} {b:?}");
            }
        }
    }
}
