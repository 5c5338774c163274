//! The queues and the exchange of one store.

use lapin::options::{ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, ExchangeKind, Queue};
use uuid::Uuid;

use crate::message::DELIVERY_LIMIT;

/// The outbox republishes jobs while no worker consumes them, so the work queue needs a length limit.
const MAX_QUEUED_JOBS: i32 = 100_000;
/// Dead letters are only for diagnosis: the outbox republishes their ids. The oldest are dropped at this limit.
const MAX_DEAD_LETTERS: i32 = 1_000;
const MAX_QUEUED_NOTIFICATION_BATCHES: i32 = 1_000;

/// Each name includes the store id, so that stores can share a broker.
#[derive(Clone, Debug)]
pub struct TopologyNames {
    pub work_queue: String,
    pub dead_letter_queue: String,
    pub notification_exchange: String,
}

impl TopologyNames {
    pub fn for_store(store_id: Uuid) -> Self {
        Self {
            work_queue: format!("cordon.{store_id}.classify"),
            dead_letter_queue: format!("cordon.{store_id}.dead-letters"),
            notification_exchange: format!("cordon.{store_id}.notices"),
        }
    }
}

/// Declares the queues and the exchange if they are missing, and updates the `cordon_dead_letters` gauge.
pub(super) async fn declare_topology(channel: &Channel, names: &TopologyNames) -> lapin::Result<()> {
    let dead_letter_count =
        declare_quorum_queue(channel, &names.dead_letter_queue, build_max_length_arguments(MAX_DEAD_LETTERS))
            .await?
            .message_count();
    metrics::gauge!("cordon_dead_letters").set(dead_letter_count);

    let mut arguments = build_max_length_arguments(MAX_QUEUED_JOBS);
    arguments.insert("x-overflow".into(), to_amqp_string("reject-publish"));
    arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT.into()));
    arguments.insert("x-dead-letter-exchange".into(), to_amqp_string(""));
    arguments.insert("x-dead-letter-routing-key".into(), to_amqp_string(&names.dead_letter_queue));
    declare_quorum_queue(channel, &names.work_queue, arguments).await?;

    let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
    let exchange = names.notification_exchange.as_str().into();
    channel.exchange_declare(exchange, ExchangeKind::Fanout, durable, FieldTable::default()).await
}

/// Declares an exclusive queue, which is deleted with this connection, and binds it to the notification exchange.
pub(super) async fn declare_notification_queue(
    channel: &Channel,
    names: &TopologyNames,
    queue: &str,
) -> lapin::Result<()> {
    channel
        .queue_declare(
            queue.into(),
            QueueDeclareOptions::exclusive(),
            build_max_length_arguments(MAX_QUEUED_NOTIFICATION_BATCHES),
        )
        .await?;
    let exchange = names.notification_exchange.as_str().into();
    channel.queue_bind(queue.into(), exchange, "".into(), QueueBindOptions::default(), FieldTable::default()).await
}

async fn declare_quorum_queue(channel: &Channel, name: &str, mut arguments: FieldTable) -> lapin::Result<Queue> {
    arguments.insert("x-queue-type".into(), to_amqp_string("quorum"));
    channel.queue_declare(name.into(), QueueDeclareOptions::durable(), arguments).await
}

fn build_max_length_arguments(max_messages: i32) -> FieldTable {
    let mut arguments = FieldTable::default();
    arguments.insert("x-max-length".into(), AMQPValue::LongInt(max_messages));
    arguments
}

fn to_amqp_string(value: &str) -> AMQPValue {
    AMQPValue::LongString(value.into())
}
