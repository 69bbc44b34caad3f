//! The Java strategies that depend on batches (`clients/producer/internals` in apache/kafka).

mod accumulator;
mod on_new_batch;
mod uniform_sticky;
mod weights;

pub(super) use on_new_batch::{SkippingRoundRobin, Sticky};
pub(super) use uniform_sticky::UniformSticky;
