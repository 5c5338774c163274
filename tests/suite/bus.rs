//! The bus on a real RabbitMQ.

use cordon_bus::{Bus, BusError, ClassifyJob, Consumer, DELIVERY_LIMIT, Delivery, Notification};
use cordon_tests::*;

/// A store id whose queues are deleted on drop.
struct TestStore(Uuid);

impl TestStore {
    fn new() -> Self {
        Self(Uuid::new_v4())
    }

    fn connect_bus(&self) -> Bus {
        self.connect_bus_to(&Broker::get_url())
    }

    fn connect_bus_to(&self, url: &str) -> Bus {
        let bus = block_on(async { Bus::rabbitmq(url, self.0) }).unwrap();
        wait_until("the bus connects", || bus.is_connected());
        bus
    }
}

impl Drop for TestStore {
    fn drop(&mut self) {
        Broker::connect(self.0).delete_queues();
    }
}

fn generate_work() -> ClassifyJob {
    ClassifyJob { memory_ids: vec![Uuid::new_v4(), Uuid::new_v4()] }
}

fn send_work(bus: &Bus, work: &ClassifyJob) -> Result<(), BusError> {
    block_on(bus.send(vec![work.clone()]))
}

#[track_caller]
fn receive_delivery(consumer: &mut Consumer) -> Delivery {
    block_on(async { tokio::time::timeout(TIMEOUT, consumer.next()).await }).expect("timed out waiting for a delivery")
}

#[track_caller]
fn receive_and_ack(consumer: &mut Consumer) -> ClassifyJob {
    let delivery = receive_delivery(consumer);
    let work = delivery.job.clone();
    block_on(delivery.ack());
    work
}

#[test]
fn work_waits_for_a_consumer_of_its_own_store() {
    let (store, other_store) = (TestStore::new(), TestStore::new());
    let (sender, other_store_bus) = (store.connect_bus(), other_store.connect_bus());
    let mut other_store_consumer = other_store_bus.create_consumer(1);
    let (sent, other_store_work) = ([generate_work(), generate_work(), generate_work()], generate_work());
    block_on(sender.send(sent.to_vec())).unwrap();
    send_work(&other_store_bus, &other_store_work).unwrap();
    assert_eq!(receive_and_ack(&mut other_store_consumer), other_store_work);

    let worker = store.connect_bus();
    let mut consumer = worker.create_consumer(1);
    assert_eq!([(); 3].map(|()| receive_and_ack(&mut consumer)), sent);
}

#[test]
fn work_can_be_sent_before_the_connection_is_up() {
    let store = TestStore::new();
    let _declared = store.connect_bus();
    block_on(async { Bus::rabbitmq(&Broker::get_url(), store.0).unwrap().send(vec![generate_work()]).await }).unwrap();
}

#[test]
fn unacknowledged_work_goes_to_another_process() {
    let (store, sent) = (TestStore::new(), generate_work());
    let (closing_bus, surviving_bus) = (store.connect_bus(), store.connect_bus());
    send_work(&surviving_bus, &sent).unwrap();
    let mut consumer = closing_bus.create_consumer(1);
    let _unacked = receive_delivery(&mut consumer);
    block_on(closing_bus.close());
    assert!(!closing_bus.is_connected());
    assert_eq!(receive_and_ack(&mut surviving_bus.create_consumer(1)), sent);
}

#[test]
fn malformed_and_repeatedly_requeued_messages_are_dead_lettered() {
    let (store, poison, healthy) = (TestStore::new(), generate_work(), generate_work());
    let (bus, broker) = (store.connect_bus(), Broker::connect(store.0));
    let mut consumer = bus.create_consumer(1);
    broker.publish(b"\xff\x00 not a message");
    assert_eq!(broker.wait_for_message(&broker.names.dead_letter_queue), b"\xff\x00 not a message");

    send_work(&bus, &poison).unwrap();
    drop(receive_delivery(&mut consumer));
    for _ in 0..DELIVERY_LIMIT {
        block_on(receive_delivery(&mut consumer).requeue());
    }
    let dead_letter = broker.wait_for_message(&broker.names.dead_letter_queue);
    assert_eq!(serde_json::from_slice::<ClassifyJob>(&dead_letter).unwrap(), poison);
    send_work(&bus, &healthy).unwrap();
    assert_eq!(receive_and_ack(&mut consumer), healthy);
}

#[test]
fn a_notice_reaches_each_process_once() {
    let store = TestStore::new();
    let (first, second) = (store.connect_bus(), store.connect_bus());
    let (mut first_receiver, mut second_receiver) = (first.subscribe(), second.subscribe());
    for (sender, listener) in [(&first, &mut second_receiver), (&second, &mut first_receiver)] {
        let probe = Notification::Audience(Uuid::new_v4());
        wait_until("the other process has subscribed", || {
            sender.notify(probe);
            std::iter::from_fn(|| listener.try_recv().ok()).any(|notice| notice == probe)
        });
    }

    let (notice, second_notice) = (Notification::Request(Uuid::new_v4()), Notification::Request(Uuid::new_v4()));
    first.notify(notice);
    wait_until("the first notice arrives", || second_receiver.try_recv() == Ok(notice));
    second.notify(second_notice);
    let mut received = Vec::new();
    wait_until("the second notice arrives", || {
        received
            .extend(first_receiver.try_recv().into_iter().filter(|notice| matches!(notice, Notification::Request(_))));
        received.contains(&second_notice)
    });
    assert_eq!(received, [notice, second_notice]);
}

#[test]
fn a_missing_queue_is_reported_and_redeclared() {
    let (store, sent) = (TestStore::new(), generate_work());
    let bus = store.connect_bus();
    wait_until("a send fails as unroutable", || {
        Broker::connect(store.0).delete_queues();
        matches!(send_work(&bus, &sent), Err(BusError::Unroutable))
    });
    wait_until("the queue is redeclared", || send_work(&bus, &sent).is_ok());
}

#[test]
fn a_consumer_recovers_from_queue_deletion_and_an_outage() {
    let (store, proxy) = (TestStore::new(), TcpProxy::start(&Broker::get_url()));
    let bus = store.connect_bus_to(&proxy.url);
    let mut consumer = bus.create_consumer(4);
    let mut assert_work_is_delivered = || {
        let sent = generate_work();
        wait_until("a send is confirmed", || send_work(&bus, &sent).is_ok());
        while receive_and_ack(&mut consumer) != sent {}
    };
    assert_work_is_delivered();
    Broker::connect(store.0).delete_queues();
    assert_work_is_delivered();

    proxy.set_state(ProxyState::Down);
    wait_until("the bus detects the outage", || !bus.is_connected());
    assert!(matches!(send_work(&bus, &generate_work()), Err(BusError::Disconnected)));
    Broker::connect(store.0).delete_queues();
    proxy.set_state(ProxyState::Forwarding);
    assert_work_is_delivered();
}

#[test]
fn a_stalled_broker_connection_times_out() {
    let (store, proxy) = (TestStore::new(), TcpProxy::start(&Broker::get_url()));
    let bus = store.connect_bus_to(&format!("{}?heartbeat=1", proxy.url));
    proxy.set_state(ProxyState::Stalled);
    assert!(send_work(&bus, &generate_work()).is_err());
    wait_until("the heartbeat times out", || !bus.is_connected());
    proxy.set_state(ProxyState::Forwarding);
    wait_until("a send is confirmed", || send_work(&bus, &generate_work()).is_ok());
}

#[test]
fn an_invalid_url_error_omits_the_password() {
    for url in ["http://user:marzipan@localhost", "amqp://user:marzipan@localhost:port", "user:marzipan", ""] {
        let error = block_on(async { Bus::rabbitmq(url, Uuid::nil()) }).err().unwrap();
        assert!(!format!("{error} {error:?}").contains("marzipan"));
    }
}
