//! What threads share: values outside any Lua heap, the containers and queues that hold them, and
//! locks.

pub mod addresses;
pub mod census;
mod containers;
mod item;
mod locks;
mod monitor;
mod queue;

pub use containers::{Hash, List};
pub use item::{Adopted, Handle, Item, identity};
pub use locks::{Condition, Lock};
pub use monitor::{IS_WORKER, Monitor};
pub use queue::Queue;
