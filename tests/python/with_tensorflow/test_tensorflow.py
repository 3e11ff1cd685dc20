import itertools
import json
import pickle
import time

import numpy as np
import pytest
import tensorflow as tf

import corpora
import infeed
from infeed import transforms as T
from keras_checks import *  # noqa: F403
from support import Process, free_port, numbered, run_example

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

FIELDS = {
    "image": infeed.Image("image", [T.RandomCrop(8), T.Normalize(0.5, 0.5)], dtype="bfloat16"),
    "rest": (infeed.Index(), infeed.Valid()),
}
OPTIONS = {"batch_size": 8, "shuffle": True, "last": "short"}


def make_loader(**options):
    return infeed.tensorflow.Loader(numbered(42), FIELDS, **OPTIONS | options)


def assert_steps(batches, steps, **options):
    plain = infeed.Loader(numbered(42), FIELDS, **OPTIONS | options)
    expected = [plain.batch(step) for step in steps]
    np.testing.assert_equal(tf.nest.map_structure(np.asarray, list(batches)), expected)


@pytest.mark.parametrize(
    "options", [{}, {"device": "/CPU:1", "normalize_on_device": True}], ids=str
)
def test_tensors_and_the_data_set_give_the_plain_loaders_epochs(options):
    loader = make_loader(**options)
    dataset = loader.as_dataset()
    assert_steps([*loader, *dataset, *dataset], range(18))
    assert loader.batch(0)["image"].device.endswith(options.get("device", "/CPU:0")[1:])


@pytest.mark.parametrize("through_tf_data", [False, True])
def test_a_checkpoint_keeps_the_position(tmp_path, through_tf_data):
    first, second = make_loader(), make_loader()
    steps = iter(first.as_dataset() if through_tf_data else first)
    assert_steps(itertools.islice(steps, 2), range(2))
    path = tf.train.Checkpoint(loader=first).save(tmp_path / "saved")
    tf.train.Checkpoint(loader=second).restore(path).assert_consumed()
    assert_steps(second, range(2, 6))


def read_ahead(loader, steps):
    """Waits until the data set's queue has taken so many steps from the loader."""
    while loader.stats().steps < steps:
        time.sleep(0.01)


def test_the_position_leaves_out_what_the_data_set_has_read_ahead():
    loader = make_loader()
    dataset = loader.as_dataset()
    steps = iter(dataset)
    for step in range(6):
        assert_steps([next(steps)], [step])
        read_ahead(loader, min(step + 3, 6))
        if step == 2:
            assert pickle.loads(pickle.dumps(loader)).state_dict()["step"] == 3
        assert loader.state_dict()["step"] == step + 1
    peek = iter(dataset)
    assert_steps([next(peek)], [6])
    read_ahead(loader, 9)
    del peek
    assert loader.state_dict()["step"] == 6
    assert_steps(dataset, range(6, 12))


def test_a_pass_that_is_left_alive_does_not_move_the_next_one():
    loader = make_loader()
    dataset, state = loader.as_dataset(), loader.state_dict(4)
    left = [iter(dataset), iter(dataset)]
    assert_steps([next(left[0]), next(left[1]), next(left[1])], [0, 0, 1])
    loader.load_state_dict(state)
    assert loader.state_dict() == state
    assert_steps(dataset, [4, 5])


def test_a_stream_goes_on_after_the_last_batch_that_the_data_set_gave(tmp_path):
    source = corpora.write(tmp_path, [30] * 16)
    loader = infeed.tensorflow.Loader(
        infeed.stream(source), corpora.NUMBER, batch_size=48, shuffle=True, lanes=4
    )
    dataset = loader.as_dataset()
    found = [batch.numpy().tolist() for _ in range(3) for batch in dataset.take(4)]
    assert found == corpora.take(corpora.loader(source, lanes=4), 12)


def test_a_strategy_can_distribute_the_data_set():
    strategy, loader = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), make_loader()
    with strategy.scope():
        dataset = strategy.experimental_distribute_dataset(loader.as_dataset())
    rows = [strategy.gather(batch["rest"][0], 0) for batch in dataset]
    assert sorted(np.concatenate(rows)) == list(range(42))
    assert loader.state_dict()["step"] == 6


def test_a_strategys_replicas_get_each_row_once():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    double = tf.function(lambda batch: strategy.run(lambda part: part["rest"][0] * 2, (batch,)))
    rows = [strategy.gather(double(batch), 0) for batch in make_loader().distributed(strategy)]
    assert sorted(np.concatenate(rows) // 2) == list(range(42))


def test_the_rank_comes_from_tf_config(monkeypatch):
    cluster = {"chief": ["localhost:1"], "worker": ["localhost:2", "localhost:3"]}
    monkeypatch.setenv(
        "TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 1}})
    )
    assert_steps(make_loader(last="drop"), [0], rank=2, world_size=3, last="drop")


def test_the_wait_is_written_as_a_summary(tmp_path):
    list(loader := make_loader())
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        loader.write_summary(7)
    *_, event = tf.compat.v1.train.summary_iterator(str(next(tmp_path.iterdir())))
    assert (event.step, event.summary.value[0].tag) == (7, "input_wait")


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(infeed.ConfigError, match=r"no device /GPU:7.*CPU:0"):
        make_loader(device="/GPU:7")


def test_the_guides_example_runs(example_data):
    assert run_example("trainers.md", "TensorFlow")["loader"].state_dict()["step"] == 5


def test_the_example_of_moving_from_tf_data_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = tf.train.Example()
    jpeg = tf.io.encode_jpeg(tf.zeros((40, 40, 3), tf.uint8)).numpy()
    example.features.feature["image/encoded"].bytes_list.value.append(jpeg)
    example.features.feature["image/class/label"].int64_list.value.append(7)
    with tf.io.TFRecordWriter("train-0.tfrecord") as writer:
        for _ in range(8):
            writer.write(example.SerializeToString())
    batch = run_example("from-tf-data.md", "Replace the pipeline")["batch"]
    assert (batch["image"].shape, batch["label"].tolist()) == ((8, 32, 32, 3), [7] * 8)


def test_workers_gather_the_state_of_a_stream(tmp_path):
    code = """
        import corpora, tensorflow as tf
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        data = infeed.stream(sys.argv[1])
        options = {"batch_size": 24, "shuffle": True, "lanes": 4}
        loader = infeed.tensorflow.Loader(data, corpora.NUMBER, **options)
        sum(1 for _ in itertools.islice(loader, 9))
        tell(loader.gather_state(strategy=strategy))
        input()
    """
    source = corpora.write(tmp_path, [30] * 16)
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    own = [
        {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": k}})}
        for k in (0, 1)
    ]
    with Process(code, source, env=own[0]) as first, Process(code, source, env=own[1]) as second:
        state = first.hear()
        assert state == second.hear()
    assert [place[0] for place in json.loads(state["parts"])["parts"][0]["places"]] == [0, 1, 2, 3]
    resumed = infeed.tensorflow.Loader(
        infeed.stream(source), corpora.NUMBER, batch_size=48, shuffle=True, lanes=4
    )
    resumed.load_state_dict(state)
    found = [batch.numpy().tolist() for batch in resumed.as_dataset().take(20)]
    assert found == corpora.take(corpora.loader(source, lanes=4), 29)[9:]


def test_buckets_give_their_shapes():
    data = infeed.open({"text": ["a" * (1 + n % 16) for n in range(60)]})
    text = infeed.Text("text", infeed.Characters("_a"), 16, outputs=["input_ids"])["input_ids"]
    loader = infeed.tensorflow.Loader(data, text, batch_size=8, buckets=[8, 16], last="pad")
    assert {tuple(batch.shape) for batch in loader.as_dataset()} == {(8, 8), (8, 16)}
