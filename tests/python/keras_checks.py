"""Tests of infeed.keras, which the suite of each backend imports."""

import time

import keras
import numpy as np
import pytest

import corpora
import infeed
from infeed import transforms as T
from support import numbered, run_example

FIELDS = (infeed.Image("image", [T.RandomCrop(8)], dtype="float32"), infeed.Label())


def make_model():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input((8, 8, 3)), keras.layers.Flatten(), keras.layers.Dense(4, "softmax")]
    )
    model.compile(keras.optimizers.SGD(0.01, 0.9), "sparse_categorical_crossentropy")
    return model


def make_dataset(fields=FIELDS, **options):
    return infeed.keras.Dataset(numbered(43), fields, batch_size=8, shuffle=True, **options)


def trained_by_hand(steps):
    model, loader = make_model(), make_dataset().loader
    for step in steps:
        model.train_on_batch(*loader.batch(step))
    return model.get_weights()[0]


def test_fit_takes_the_loaders_steps_in_turn_and_predict_has_every_record():
    model = make_model()
    valid = infeed.keras.Dataset(numbered(11), FIELDS, batch_size=4)
    model.fit(make_dataset(), epochs=3, validation_data=valid, verbose=0)
    assert model.get_weights()[0] == pytest.approx(trained_by_hand(range(15)), abs=1e-5)
    expected = np.concatenate([model.predict_on_batch(images) for images, _ in valid.loader])
    assert model.predict(valid, verbose=0) == pytest.approx(expected, abs=1e-5)


def test_a_restored_model_goes_on_with_the_next_batch(tmp_path):
    class Crash(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            if batch == 2 and self.epoch == 1:
                raise KeyboardInterrupt

        def on_epoch_begin(self, epoch, logs=None):
            self.epoch = epoch

    def fit(*more):
        model, dataset = make_model(), make_dataset()
        callbacks = [
            infeed.keras.Callback(dataset),
            keras.callbacks.BackupAndRestore(str(tmp_path / "backup"), 1),
            *more,
        ]
        model.fit(dataset, epochs=2, callbacks=callbacks, verbose=0)
        return model.get_weights()[0]

    with pytest.raises(KeyboardInterrupt):
        fit(Crash())
    assert fit() == pytest.approx(trained_by_hand(range(7 + 5)), abs=1e-5)


def test_keras_is_told_of_starving():
    slow = infeed.Apply(lambda record, _: time.sleep(0.03) or record["label"], "label")
    dataset = make_dataset((FIELDS[0], slow), threads=1)
    with pytest.warns(UserWarning, match="starving for input"):
        history = make_model().fit(
            dataset, epochs=3, callbacks=[infeed.keras.Callback(dataset)], verbose=0
        )
    assert history.history["input_wait"][-1] > 0.25


def test_the_keras_example_runs(example_data):
    assert len(run_example("trainers.md", "Keras")["history"].history["input_wait"]) == 2


def test_a_stream_is_fitted_without_end_and_predicted_to_its_end(tmp_path):
    data = corpora.stream(corpora.write(tmp_path, [20, 23]))
    fields = (infeed.Array(["number", "label"], dtype="float32"), infeed.Label())

    def fitted(fit):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(5, "softmax")])
        model.compile(keras.optimizers.SGD(0.001), "sparse_categorical_crossentropy")
        fit(model, infeed.keras.Dataset(data, fields, batch_size=8, shuffle=True))
        return model

    model = fitted(
        lambda model, dataset: model.fit(dataset, epochs=3, steps_per_epoch=4, verbose=0)
    )
    by_hand = fitted(
        lambda model, one: [model.train_on_batch(*one.loader.batch(k)) for k in range(12)]
    )
    assert model.get_weights()[0] == pytest.approx(by_hand.get_weights()[0], abs=1e-5)
    inputs = np.array([[number, number % 5] for number in range(43)], "float32")
    predicted = model.predict(infeed.keras.Dataset(data, fields, batch_size=8), verbose=0)
    assert predicted == pytest.approx(model.predict_on_batch(inputs), abs=1e-5)


def test_fit_takes_buckets():
    data = infeed.open({"text": ["a" * (1 + n % 16) for n in range(64)], "label": [0, 1] * 32})
    text = infeed.Text("text", infeed.Characters("_a"), 16, outputs=["input_ids"])
    batches = infeed.keras.Dataset(
        data, (text["input_ids"], infeed.Label()), batch_size=8, shuffle=True, buckets=[8, 16]
    )
    layers = [keras.layers.Embedding(2, 2), keras.layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((None,), dtype="int32"), *layers])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(batches, epochs=2, verbose=0)
    assert (int(model.optimizer.iterations.numpy()), batches.loader.shapes) == (
        16,
        [(8, 8), (8, 16)],
    )
