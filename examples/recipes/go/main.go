// A service that reports a sensor's reading every few milliseconds, until it is stopped.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	writer := &kafka.Writer{
		Addr:         kafka.TCP(os.Getenv("KAFKA_BROKERS")),
		Topic:        "readings",
		Balancer:     kafka.Murmur2Balancer{},
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: 5 * time.Millisecond,
	}
	for sensor := 0; ctx.Err() == nil; sensor++ {
		reading := kafka.Message{Key: fmt.Appendf(nil, "sensor-%d", sensor), Value: []byte("20.5")}
		if err := writer.WriteMessages(ctx, reading); err != nil && ctx.Err() == nil {
			log.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}
}
