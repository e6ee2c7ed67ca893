"""Networks: normalised bands in, logits out, and an `encoder` that can be pretrained."""
