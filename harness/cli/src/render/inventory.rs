//! What `inspect` found, as tables and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::DecimalBytes;
use serde_json::{Value, json};

use super::check::text::notes;
use base::support::{count, files, join, unbroken};
use binary::{Arch, Format, Runtime};
use diagnosis::check::Runs;
use diagnosis::check::inventory::{Amount, InspectedFile, Inspection, OnGpu};

const FORMATS: [(Format, &str, &str); 5] = [
    (Format::Cubin, "Machine code", "machine-code"),
    (Format::Ptx, "PTX", "ptx"),
    (Format::LtoIr, "LTO-IR", "lto-ir"),
    (Format::TileIr, "Tile IR", "tile-ir"),
    (Format::Unknown, "Other", "other-code"),
];

pub fn text(inventory: &Inspection, gpus: &[u32]) -> Vec<String> {
    let (stocks, read) = (&inventory.files, count(inventory.read, "file"));
    if stocks.is_empty() {
        return Vec::from_iter(notes(&inventory.notes).chain([format!("no CUDA in {read}")]));
    }
    let formats = FORMATS.iter().filter(|(format, ..)| {
        *format <= Format::Ptx
            || stocks
                .iter()
                .any(|it| it.code.keys().any(|key| key.0 == *format))
    });
    let formats: Vec<_> = formats.map(|&(format, title, _)| (format, title)).collect();
    let mut lines = table(by_file(stocks, gpus, &formats));
    if stocks.iter().any(|it| !it.code.is_empty()) {
        lines.push(String::new());
        lines.extend(table(by_architecture(stocks, &formats)));
    }
    lines.push(String::new());
    lines.extend(notes(&inventory.notes));
    let driver = stocks.iter().filter_map(|it| it.driver).max();
    let driver = driver.map(|it| format!("; the least driver is one for CUDA {}", release(it)));
    lines.push(format!(
        "CUDA in {} of {read}{}",
        stocks.len(),
        driver.unwrap_or_default()
    ));
    lines
}

/// A row with one cell is a heading.
fn by_file(stocks: &[InspectedFile], gpus: &[u32], formats: &[(Format, &str)]) -> Vec<Vec<String>> {
    let mut head = Vec::from(["File", "Toolkit", "Runtime", "Driver"].map(str::to_owned));
    head.extend(gpus.iter().map(|sm| format!("sm_{sm}")));
    head.extend(formats.iter().map(|(_, title)| title.to_string()));
    let mut rows = vec![head];
    for stocks in stocks.chunk_by(|a, b| a.package == b.package) {
        let package = stocks.first().and_then(|it| it.package.as_ref());
        rows.extend(package.map(|it| vec![it.to_string()]));
        for stock in stocks {
            let mut row = vec![
                package.map_or(stock.path.clone(), |_| {
                    format!("  {}", files::name_of(stock.path.as_ref()))
                }),
                join(stock.toolkits.iter().copied().map(release), ", "),
                runtime(stock),
                stock.driver.map(release).unwrap_or_default(),
            ];
            row.extend(
                stock
                    .gpus
                    .iter()
                    .map(|it| it.as_ref().map_or(String::new(), |it| on_gpu(stock, it))),
            );
            row.extend(formats.iter().map(|(format, _)| {
                let keys = stock.code.keys().filter(|key| key.0 == *format);
                join(keys.map(|(_, arch)| arch), " ")
            }));
            rows.push(row);
        }
    }
    rows
}

fn on_gpu(stock: &InspectedFile, gpu: &OnGpu) -> String {
    let way = match gpu.runs {
        Runs::Natively => "native",
        Runs::NativelyAndByJit => "native+JIT",
        Runs::ByJit => "JIT",
        Runs::InPart => "in part",
        Runs::NotAtAll => return "no".to_owned(),
        Runs::Unknown => "not known",
    };
    let driver = gpu.driver.filter(|it| Some(*it) > stock.driver);
    driver.map_or(way.to_owned(), |it| format!("{way} ({})", release(it)))
}

fn linkage(stock: &InspectedFile) -> Option<&'static str> {
    stock
        .is_runtime
        .then_some("itself")
        .or(stock.runtime.linkage())
}

fn runtime(stock: &InspectedFile) -> String {
    let major = stock
        .runtime_major
        .filter(|_| stock.runtime != Runtime::None);
    let words = linkage(stock).map(str::to_owned).into_iter();
    join(words.chain(major.map(|it| it.to_string())), " ")
}

fn by_architecture(stocks: &[InspectedFile], formats: &[(Format, &str)]) -> Vec<Vec<String>> {
    let mut sums: BTreeMap<(Format, Arch), (u64, u64)> = BTreeMap::new();
    for (key, amount) in stocks.iter().flat_map(|it| &it.code) {
        let (bytes, plain) = sums.entry(*key).or_default();
        *bytes = bytes.saturating_add(amount.bytes);
        *plain = plain.saturating_add(amount.uncompressed);
    }
    let size = |&(bytes, plain): &(u64, u64)| match plain > bytes {
        true => format!("{} ({} unpacked)", DecimalBytes(bytes), DecimalBytes(plain)),
        false => DecimalBytes(bytes).to_string(),
    };
    let titles = formats.iter().map(|(_, title)| title.to_string());
    let head = Vec::from_iter(["Architecture".to_owned()].into_iter().chain(titles));
    let architectures: BTreeSet<_> = sums.keys().map(|(_, arch)| *arch).collect();
    let rows = architectures.into_iter().map(|arch| {
        let sizes = formats.iter().map(|(format, _)| sums.get(&(*format, arch)));
        let sizes = sizes.map(|it| it.map(size).unwrap_or_default());
        [format!("sm_{arch}")].into_iter().chain(sizes).collect()
    });
    [head].into_iter().chain(rows).collect()
}

fn table(rows: Vec<Vec<String>>) -> Vec<String> {
    let rows = Vec::from_iter(
        rows.iter()
            .map(|row| Vec::from_iter(row.iter().map(unbroken))),
    );
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows.iter().filter(|row| row.len() > 1) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let line = |row: Vec<String>| {
        let cells = row
            .iter()
            .map(|cell| if cell.is_empty() { "-" } else { cell });
        let cells = cells
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}"));
        join(cells, "  ").trim_end().to_owned()
    };
    rows.into_iter().map(line).collect()
}

fn release((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

pub fn json(inventory: &Inspection, gpus: &[u32]) -> Value {
    let amount = |((_, arch), it): (&(Format, Arch), &Amount)| json!({ "arch": arch.to_string(), "modules": it.modules, "bytes": it.bytes, "uncompressed-bytes": it.uncompressed });
    let file = |stock: &InspectedFile| {
        let on_gpus = gpus.iter().zip(&stock.gpus).map(|(sm, it)| {
            let (runs, driver) = it
                .as_ref()
                .map(|it| (it.runs, it.driver.map(release)))
                .unzip();
            json!({ "sm": sm, "runs": runs, "least-driver": driver })
        });
        let mut fields = json!({
            "path": stock.path,
            "package": stock.package,
            "processor": stock.processor,
            "toolkits": Value::from_iter(stock.toolkits.iter().copied().map(release)),
            "runtime": linkage(stock).map(|it| json!({ "linkage": it, "major": stock.runtime_major })),
            "least-driver": stock.driver.map(release),
            "gpus": Value::from_iter(on_gpus),
        });
        for (format, _, key) in FORMATS {
            fields[key] = stock
                .code
                .iter()
                .filter(|it| it.0.0 == format)
                .map(amount)
                .collect();
        }
        fields
    };
    json!({
        "files": Value::from_iter(inventory.files.iter().map(file)),
        "read": inventory.read,
        "notes": inventory.notes,
        "unreadable": Value::from_iter(inventory.unreadable.iter().map(ToString::to_string)),
    })
}
