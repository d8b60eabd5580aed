//! Programs that are built, and taken to have made some calls and failed.

use super::*;
use crate::check::observed::{
    Circumstances, Library, Load, ObservedProcess, ProcessFindings, check_observed,
};
use crate::check::ran::{Place, Use, Uses};
use binary::{Argument, Contents};

const PRELUDE: &str = "void tell(void *, void *, const char *), upload(void *), launch(void);";

/// A program and its libraries, of which the first file is the program.
pub struct Traced {
    pub folder: Folder,
    files: Vec<&'static str>,
    /// The files beside them.
    pub neighbours: Vec<&'static str>,
    /// The cubins and PTX files that it loaded.
    pub modules: Vec<&'static str>,
    /// The program got its last file by `dlopen`.
    pub opens_the_last: bool,
    /// What follows the device variable's name.
    pub initialiser: &'static str,
}

impl Traced {
    pub fn new(files: &[&'static str]) -> Self {
        let (folder, files) = (Folder::new(), files.to_vec());
        Self {
            folder,
            files,
            neighbours: Vec::new(),
            modules: Vec::new(),
            opens_the_last: false,
            initialiser: "",
        }
    }

    /// Writes `<name>.c` as nvcc would for one kernel and a variable `v`, and then `host`.
    pub fn source(&self, name: &str, arch: u64, kernel: &str, body: &str, host: &str) {
        let ptx = format!(
            ".version 8.0\n.target sm_{arch}\n.global .u32 v{};\n.visible .entry {kernel}(\n)\n{{\n\t{body}\n\tret;\n}}\n",
            self.initialiser
        );
        self.folder
            .modules(name, [entry(1, arch, LZ4, ptx.as_bytes())]);
        let host = format!(
            r#"{PRELUDE} static int v_{name}; static void stub(void) {{}}
            __attribute__((constructor)) static void start(void) {{ tell(0, stub, "{kernel}"); tell(0, &v_{name}, "v"); }}
            {host}"#
        );
        let file = format!("{name}.c");
        self.folder
            .write(&file, [self.folder.read(&file), host.into()].concat());
    }

    pub fn link(&self, arguments: &str) {
        self.folder
            .cc(&format!("{arguments} -Wl,--unresolved-symbols=ignore-all"));
    }

    pub fn place(&self, file: usize, name: &str) -> Place {
        let Ok(Contents::Image(image)) = binary::read(&self.folder.join(self.files[file])) else {
            panic!("{name} is in no image");
        };
        let code = image.host_code().unwrap().unwrap();
        let item = Argument::Item(code.named(name).unwrap(), false);
        let address = code.address_of(item).unwrap();
        Place { file, address }
    }

    pub fn call(&self, function: &str, file: usize, from: &str) -> Use {
        Use {
            function: function.to_owned(),
            stack: vec![self.place(file, from)],
            ..Use::default()
        }
    }

    pub fn launch(&self, kernel: &str, file: usize, from: &str) -> Use {
        let kernel = kernel.to_owned();
        Use {
            kernel,
            ..self.call("cudaLaunchKernel", file, from)
        }
    }

    pub fn upload(&self, file: usize, variable: &str, from: &str) -> Use {
        let subject = Some(self.place(file, variable));
        Use {
            subject,
            ..self.call("cudaMemcpyToSymbol", file, from)
        }
    }

    pub fn check(&self, all: &[Use], is_whole: bool) -> ProcessFindings {
        let library = |name: &&str| Library {
            path: self.folder.join(name),
            asked_by: (*name != self.files[0]).then_some(0),
            ..Library::default()
        };
        let linked = self.files.len() - usize::from(self.opens_the_last);
        let order = Vec::from_iter(0..linked);
        let found = self
            .files
            .iter()
            .map(|it| (it.to_string(), self.folder.join(it)));
        let load = Load {
            global: order.clone().into(),
            libraries: order,
            found: found.collect(),
            ..Load::default()
        };
        let opened = self.opens_the_last.then(|| Load {
            libraries: vec![linked],
            ..load.clone()
        });
        let observation = ObservedProcess {
            libraries: self.files.iter().map(library).collect(),
            global: load.global.clone(),
            device_code: self.modules.iter().map(|it| self.folder.join(it)).collect(),
            loads: [load].into_iter().chain(opened).collect(),
            uses: Uses {
                all: all.to_vec(),
                is_whole,
            },
            failure: Some(Circumstances {
                neighbours: Vec::from_iter(self.neighbours.iter().map(|it| self.folder.join(it))),
                ..Circumstances::default()
            }),
            ..ObservedProcess::default()
        };
        let request = CheckRequest {
            target: target(90, ""),
            preview: true,
            ..CheckRequest::default()
        };
        check_observed(&[&observation], &request).remove(0)
    }

    pub fn borne_out(&self, all: &[Use]) -> Vec<&'static str> {
        let findings = self.check(all, true).findings.into_iter();
        findings
            .filter(|it| it.is_borne_out)
            .map(|it| it.rule.name())
            .collect()
    }
}
