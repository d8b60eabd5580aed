//! What a run's calls bear out in programs that the real nvcc has built. The calls are made up, so no GPU is needed.
#![cfg(target_arch = "x86_64")]

use std::path::PathBuf;

use super::settings;
use binary::{Argument, Contents};
use diagnosis::check::CheckRequest;
use diagnosis::check::observed::{Library, Load, ObservedProcess, check_observed};
use diagnosis::check::ran::{Place, Use, Uses};
use suite::model::Stage;
use suite::scenario::testing::scenario;

/// The rules that are borne out if the last of `files` launches `kernel`, after the first has set `variable`.
fn borne_out(
    yaml: &str,
    files: &[&str],
    variable: Option<&str>,
    kernel: &str,
) -> Vec<&'static str> {
    let mut machine = settings(&[]).open_machine(Stage::Build).unwrap();
    let toolchain = machine.toolchains().unwrap().remove(0);
    let variant = scenario(yaml).variants.remove(0);
    let case = machine
        .measure("ran", &variant, &toolchain, Stage::Build)
        .unwrap();
    let paths = Vec::from_iter(
        files
            .iter()
            .map(|it| case.sandbox.as_ref().unwrap().path().join(it)),
    );
    let place = |name: &str| {
        let Ok(Contents::Image(image)) = binary::read(&paths[0]) else {
            panic!("{name} is in no image")
        };
        let code = image.host_code().unwrap().unwrap();
        let address = code
            .address_of(Argument::Item(code.named(name).unwrap(), false))
            .unwrap();
        Place { file: 0, address }
    };
    let call = |function: &str, file| Use {
        function: function.to_owned(),
        stack: vec![Place { file, address: 0 }],
        ..Use::default()
    };
    let upload = variable.map(|it| Use {
        subject: Some(place(it)),
        ..call("cudaMemcpyToSymbol", 0)
    });
    let launch = Use {
        kernel: kernel.to_owned(),
        ..call("cudaLaunchKernel", files.len() - 1)
    };
    let order = Vec::from_iter(0..files.len());
    let library = |path: &PathBuf| Library {
        path: path.clone(),
        ..Library::default()
    };
    let found = files
        .iter()
        .map(ToString::to_string)
        .zip(paths.clone())
        .collect();
    let observation = ObservedProcess {
        libraries: paths.iter().map(library).collect(),
        global: order.clone().into(),
        loads: vec![Load {
            global: order.clone().into(),
            libraries: order,
            found,
            ..Load::default()
        }],
        uses: Uses {
            all: upload.into_iter().chain([launch]).collect(),
            is_whole: true,
        },
        failure: Some(Default::default()),
        ..ObservedProcess::default()
    };
    let request = CheckRequest {
        preview: true,
        ..CheckRequest::default()
    };
    let findings = check_observed(&[&observation], &request).remove(0).findings;
    findings
        .iter()
        .filter(|it| it.is_borne_out)
        .map(|it| it.rule.name())
        .collect()
}

#[test]
fn a_launched_kernel_is_blamed_only_if_its_two_bodies_differ() {
    let program = |second: u32| {
        format!("title: t\nexpect: success
sources:
  k.cu: 'template <class T> __global__ void k(T *p) {{ *p = V; }} void F(int *p) {{ k<<<1, 1>>>(p); }}'
  l.cu: '#include \"k.cu\"'
  main.cpp: 'int main() {{}}'
build:
  a.o: {{ kind: object, inputs: [k.cu], rdc: true, flags: -DF=a -DV=1 }}
  b.o: {{ kind: object, inputs: [l.cu], rdc: true, flags: -DF=b -DV={second} }}
  c.o: {{ kind: device-link, inputs: [a.o] }}
  d.o: {{ kind: device-link, inputs: [b.o] }}
  app: {{ kind: executable, inputs: [main.cpp, a.o, b.o, c.o, d.o], with: host, cudart: static }}")
    };
    let kernel = "_Z1kIiEvPT_";
    assert_eq!(
        borne_out(&program(2), &["app"], None, kernel),
        ["kernel-with-two-bodies"]
    );
    assert_eq!(borne_out(&program(2), &["app"], None, "other"), [""; 0]);
    assert_eq!(borne_out(&program(1), &["app"], None, kernel), [""; 0]);
}

#[test]
fn an_inline_constant_is_one_variable_in_two_links_with_no_object_in_common() {
    let program = "title: t\nexpect: success
sources:
  c.h: 'inline __constant__ float table[4];'
  lib.cu: \"#include \\\"c.h\\\"\\n__global__ void k(float *p) { *p = table[1]; } void f(float *p) { k<<<1, 1>>>(p); }\"
  main.cu: \"#include \\\"c.h\\\"\\n__global__ void o(float *p) { *p = table[0]; } int main() { cudaMemcpyToSymbol(table, \\\"\\\", 1); }\"
build:
  libk.so: { kind: shared, inputs: [lib.cu], rdc: true, flags: -std=c++17 -Xcompiler=-fvisibility=hidden }
  app: { kind: executable, inputs: [main.cu, libk.so], rdc: true, flags: -std=c++17 }";
    let found = |variable| borne_out(program, &["app", "libk.so"], variable, "_Z1kPf");
    assert_eq!(found(Some("table")), ["variable-per-device-link"]);
    assert_eq!(found(None), [""; 0]);
}
