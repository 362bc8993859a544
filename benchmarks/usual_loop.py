"""The peer on Kafka: the loop that people write by hand, on a tuned kafka-python."""

import json
import sys

import kafka
from river import naive_bayes


def main(servers, topic, output_topic):
    consumer = kafka.KafkaConsumer(
        bootstrap_servers=servers,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_poll_records=5000,
    )
    consumer.assign([kafka.TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
    producer = kafka.KafkaProducer(bootstrap_servers=servers, linger_ms=10, batch_size=256 << 10)
    model = naive_bayes.GaussianNB()
    print("ready", flush=True)
    while True:
        for partition, records in consumer.poll(250).items():
            for record in records:
                event = json.loads(record.value)
                label = event.pop("label")
                probabilities = model.predict_proba_one(event)
                prediction = max(probabilities, key=probabilities.get, default=None)
                model.learn_one(event, label)
                answer = json.dumps({"prediction": prediction, "probabilities": probabilities}).encode()
                producer.send(output_topic, answer, record.key, partition=partition.partition)


if __name__ == "__main__":
    main(*sys.argv[1:])
