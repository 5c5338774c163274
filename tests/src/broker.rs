//! Direct access to a store's RabbitMQ queues, to inspect them and to inject messages and failures.

use cordon_bus::TopologyNames;
use lapin::options::{
    BasicGetOptions, BasicPublishOptions, BasicRejectOptions, ConfirmSelectOptions, ExchangeDeleteOptions,
    QueueBindOptions, QueueDeclareOptions, QueueDeleteOptions,
};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties};
use uuid::Uuid;

use crate::{block_on, get_service_url};

pub struct Broker {
    pub names: TopologyNames,
    channel: Channel,
    _connection: Connection,
}

impl Broker {
    pub fn get_url() -> String {
        get_service_url("CORDON_TEST_AMQP_URL")
    }

    pub fn connect(store_uuid: Uuid) -> Self {
        block_on(async {
            let connection = Connection::connect(&Self::get_url(), ConnectionProperties::default()).await;
            let connection = connection.expect("cannot connect to RabbitMQ: run scripts/test");
            let channel = connection.create_channel().await.unwrap();
            channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
            Self { names: TopologyNames::for_store(store_uuid), channel, _connection: connection }
        })
    }

    /// Publishes `body` to the work queue.
    pub fn publish(&self, body: &[u8]) {
        let (queue, options) = (self.names.work_queue.as_str().into(), BasicPublishOptions::default());
        block_on(async {
            let confirm = self.channel.basic_publish("".into(), queue, options, body, BasicProperties::default());
            assert!(confirm.await.unwrap().await.unwrap().is_ack());
        });
    }

    /// Removes the next message from `queue`. It is lost unless the test republishes it.
    pub fn pop_message(&self, queue: &str) -> Option<Vec<u8>> {
        let message = block_on(self.channel.basic_get(queue.into(), BasicGetOptions { no_ack: true })).unwrap();
        message.map(|message| message.delivery.data)
    }

    pub fn wait_for_message(&self, queue: &str) -> Vec<u8> {
        let mut message = None;
        crate::wait_until("a message arrives", || {
            message = self.pop_message(queue);
            message.is_some()
        });
        message.unwrap()
    }

    /// Rejects every delivery from the work queue until the delivery limit has dead-lettered a message.
    pub fn reject_until_dead_lettered(&self) {
        crate::wait_until("a message is dead-lettered", || {
            let get_future = self.channel.basic_get(self.names.work_queue.as_str().into(), BasicGetOptions::default());
            if let Some(message) = block_on(get_future).unwrap() {
                block_on(message.reject(BasicRejectOptions { requeue: true })).unwrap();
            }
            self.pop_message(&self.names.dead_letter_queue).is_some()
        });
    }

    /// Binds a new exclusive queue to the notice exchange, and returns its name.
    pub fn subscribe_to_notices(&self) -> String {
        block_on(async {
            let (exchange, empty_arguments) = (self.names.notification_exchange.as_str().into(), FieldTable::default);
            let queue = self
                .channel
                .queue_declare("".into(), QueueDeclareOptions::exclusive(), empty_arguments())
                .await
                .unwrap();
            let options = QueueBindOptions::default();
            self.channel
                .queue_bind(queue.name().clone(), exchange, "".into(), options, empty_arguments())
                .await
                .unwrap();
            queue.name().to_string()
        })
    }

    /// Deletes the queues and the exchange, to simulate data loss in the broker.
    pub fn delete_queues(&self) {
        block_on(async {
            for queue in [&self.names.work_queue, &self.names.dead_letter_queue] {
                self.channel.queue_delete(queue.as_str().into(), QueueDeleteOptions::default()).await.unwrap();
            }
            let exchange = self.names.notification_exchange.as_str().into();
            self.channel.exchange_delete(exchange, ExchangeDeleteOptions::default()).await.unwrap();
        });
    }
}
