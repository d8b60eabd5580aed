use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Nothing loaded or registered the TensorRT plugin.",
    when: "The program neither calls initLibNvInferPlugins nor loads the plugin's library.",
    fix: "Call initLibNvInferPlugins, and load your own plugin's library (`trtexec --plugins`), before reading the engine.",
    usual_cause_of: &[(NO_TENSORRT_PLUGIN, 1)],
    ..DEFAULT
};
