"""The peers on Kafka: loops as people write them by hand, on clients tuned as the daemon's are.

They commit nothing, save nothing and serve no metrics.
"""

import gc
import json
import sys

import confluent_kafka as confluent
import kafka


def river_answers():
    from river import naive_bayes

    model = naive_bayes.GaussianNB()

    def answer(value):
        event = json.loads(value)
        label = event.pop("label")
        probabilities = model.predict_proba_one(event)
        prediction = max(probabilities, key=probabilities.get, default=None)
        model.learn_one(event, label)
        return json.dumps({"prediction": prediction, "probabilities": probabilities}).encode()

    return answer


def on_kafka_python(servers, topic, output_topic, answer):
    common = {"bootstrap_servers": servers, "metrics_enabled": False}
    consumer = kafka.KafkaConsumer(**common, isolation_level="read_committed", max_poll_records=2000)
    consumer.assign([kafka.TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
    for partition in consumer.assignment():
        consumer.seek(partition, 0)
    producer = kafka.KafkaProducer(**common, linger_ms=5, batch_size=128 << 10)
    producer.partitions_for(output_topic)
    send = producer.send
    print("ready", flush=True)
    while True:
        for (_, number), records in consumer.poll(500).items():
            for record in records:
                send(output_topic, answer(record.value) if answer else record.value, record.key, None, number)


def on_confluent(servers, topic, output_topic, answer):
    common = {"bootstrap.servers": servers, "log_level": 0}
    consumer = confluent.Consumer(
        common | {"group.id": topic, "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    )
    numbers = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([confluent.TopicPartition(topic, number, 0) for number in numbers])
    tuning = {"linger.ms": 5, "batch.size": 128 << 10, "queue.buffering.max.messages": 0}
    producer = confluent.Producer(
        common | tuning | {"enable.idempotence": True, "delivery.report.only.error": True}
    )
    producer.list_topics(output_topic)
    produce = producer.produce
    print("ready", flush=True)
    while True:
        # `consume` would wait out its timeout for the last batch to fill.
        for message in consumer.consume(2000, 0) or filter(lambda first: first is not None, [consumer.poll(0.5)]):
            value = message.value()
            produce(output_topic, answer(value) if answer else value, message.key(), message.partition())
        producer.poll(0)


if __name__ == "__main__":
    client, work, *place = sys.argv[1:]
    loop = {"kafka-python": on_kafka_python, "confluent": on_confluent}[client]
    answer = river_answers() if work == "river" else None
    # As the command does. Collections are otherwise a fifth of kafka-python's time.
    gc.freeze()
    gc.set_threshold(40_000, 10, 10)
    loop(*place, answer)
