/// No variant includes the broker URL, which may contain a password.
#[derive(Debug, thiserror::Error)]
pub enum BusError {
    #[error(
        "the RabbitMQ URL is not of the form amqp[s]://USER:PASSWORD@HOST:PORT/VHOST, with each part percent-encoded"
    )]
    InvalidUrl,
    #[error("RabbitMQ is not connected")]
    Disconnected,
    #[error("RabbitMQ is blocking publishers because of a memory or disk alarm")]
    Blocked,
    #[error("the RabbitMQ call timed out")]
    TimedOut,
    #[error("the work queue does not exist")]
    Unroutable,
    #[error("the work queue is full or rejected the message")]
    Rejected,
    #[error("a message could not be encoded as JSON")]
    Encoding(#[from] serde_json::Error),
    #[error("RabbitMQ failed: {0}")]
    Broker(#[from] lapin::Error),
}
