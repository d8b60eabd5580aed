//! The changes to a build that a pitfall's advice is made of. `fix` makes them in a link graph.

/// Whose option it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Audience {
    /// nvcc, wherever it compiles.
    Nvcc,
    /// The host compiler, wherever it compiles, under nvcc or alone.
    HostCompiler,
    /// nvcc, wherever it makes a device link.
    DeviceLink,
    /// The host linker, for a program or a shared library.
    Linker,
    /// The host linker, for a shared library.
    LibraryLinker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remedy {
    /// Compile with `-rdc=true`, and device-link.
    Relocatable,
    /// Compile one file without `-rdc`.
    WholeProgram,
    /// Give each program and library one device link, of just what is in it.
    DeviceLink,
    /// Link into one library or program all those that have a copy of the same object.
    OneCopy,
    /// Link all the CUDA code of the process into one library or program.
    OneImage,
    /// Give `-Xnvlink --ignore-host-info` to a device link whose objects may have equal constant tables.
    KeepConstants,
    /// Make an archive a shared library.
    SharedLayer,
    /// Make a shared library an archive.
    StaticLayer,
    SharedRuntime,
    StaticRuntime,
    /// Build for the GPU.
    Architecture,
    /// Give each device link the architectures of its objects.
    SameArchitectures,
    PositionIndependent,
    OneToolkit,
    /// Compile a C++ file with nvcc, as CUDA.
    AsCuda,
    /// Name libraries after what uses them.
    LinkOrder,
    /// Link a source, object or library that the link leaves out.
    AddInput,
    DropInput,
    /// Link these of the toolkit's or the system's libraries.
    Libraries(&'static [&'static str]),
    /// Let the linker and the loader find the folders that have the libraries.
    SearchPath,
    WholeArchive,
    /// Keep shared libraries of which no symbol is used.
    KeepLibraries,
    /// Give an option, of one word or several.
    Give(Audience, &'static str),
    /// Take this option away, wherever it is given.
    Take(&'static str),
    /// Take one option away, other than a macro.
    DropOption,
    /// Give a file an option that another has.
    SameOptions,
    /// Pass an option on to the tool that it is meant for.
    RouteOption,
    /// Define a macro that the sources test.
    Define,
    /// Set a variable of the program's environment.
    Environment(&'static str, &'static str),
}

/// Changes that are made together.
pub type Advice = &'static [Remedy];

/// One copy of each object, and one runtime that all of them are registered with.
pub const ONE_COPY: Advice = &[
    Remedy::OneCopy,
    Remedy::SharedRuntime,
    Remedy::KeepConstants,
];
