//! Carries ids between Cordon's pipeline stages, in process or over RabbitMQ.
//!
//! A message only triggers a stage: the database is the source of truth for pending work. A message may be duplicated
//! or lost, so stages are idempotent and the outbox republishes unfinished jobs.

mod bus;
mod consumer;
mod error;
mod in_process;
mod message;
mod rabbitmq;

pub use bus::Bus;
pub use consumer::{Consumer, Delivery};
pub use error::BusError;
pub use message::{ClassifyJob, DELIVERY_LIMIT, Notification};
pub use rabbitmq::TopologyNames;
