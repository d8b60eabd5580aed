use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "This TensorRT has no such operator, and looked for a plugin in its place.",
    when: "The error comes while an ONNX model is parsed, and names one of its operators.",
    fix: "Use a newer TensorRT, export the model without the operator, or write a plugin for it.",
    is_link_problem: false,
    usual_cause_of: &[(NO_TENSORRT_PLUGIN, 3)],
    ..DEFAULT
};
