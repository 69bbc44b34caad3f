// An HTTP service that never exits. POST /CUSTOMER places an order.
const http = require("node:http");
const { Kafka, Partitioners } = require("kafkajs");

const kafka = new Kafka({ clientId: "shop", brokers: process.env.KAFKA_BROKERS.split(",") });
const producer = kafka.producer({
  createPartitioner: Partitioners.DefaultPartitioner,
  idempotent: true,
});

const server = http.createServer(async (request, response) => {
  const key = decodeURIComponent(request.url.slice(1));
  await producer.send({ topic: "orders", messages: [{ key, value: "ordered" }] });
  response.end();
});

producer.connect().then(() => server.listen(process.env.PORT, "127.0.0.1"));
process.once("SIGTERM", () => server.close(() => producer.disconnect()));
