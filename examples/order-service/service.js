// Places one order for each customer id on standard input.
const readline = require("node:readline");
const { CompressionTypes, Kafka, Partitioners, logLevel } = require("kafkajs");

const kafka = new Kafka({
  clientId: "order-service",
  brokers: process.env.KAFKA_BROKERS.split(","),
  logLevel: logLevel.ERROR,
});

const producer = kafka.producer({
  createPartitioner: Partitioners.DefaultPartitioner,
  idempotent: true,
  maxInFlightRequests: 1,
});

async function createTopic() {
  const admin = kafka.admin();
  await admin.connect();
  await admin.createTopics({ topics: [{ topic: "orders", numPartitions: 12 }] });
  await admin.disconnect();
}

async function placeOrder(order) {
  await producer.send({
    topic: "orders",
    acks: -1,
    compression: CompressionTypes.GZIP,
    messages: [{ key: order.customer, value: JSON.stringify(order) }],
  });
}

async function main() {
  await createTopic();
  await producer.connect();
  let id = 0;
  for await (const customer of readline.createInterface({ input: process.stdin })) {
    await placeOrder({ id: ++id, customer });
  }
  await producer.disconnect();
}

main();
