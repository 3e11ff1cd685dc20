"""tf.data, with fused decoding and cropping of files kept in memory, or with their pixels."""

import measure

# isort: split
import tensorflow as tf


def open_loader(work):
    is_jpeg = work.files()[0][0].endswith(".jpg")

    def box(shape):
        corner, size, _ = tf.image.sample_distorted_bounding_box(
            shape,
            tf.zeros([0, 0, 4]),
            min_object_covered=0,
            area_range=work.scale,
            aspect_ratio_range=work.ratio,
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        return corner, size

    def read(path, label):
        content = tf.io.read_file(path)
        return tf.io.decode_jpeg(content, 3) if work.mode == "pixels" else content, label

    def augment(source, label):
        if not is_jpeg:
            source = tf.io.decode_image(source, 3, expand_animations=False)
        if work.mode == "pixels" or not is_jpeg:
            image = tf.slice(source, *box(tf.shape(source)))
            image.set_shape([None, None, 3])
        else:
            corner, size = box(tf.io.extract_jpeg_shape(source))
            image = tf.io.decode_and_crop_jpeg(source, tf.concat([corner[:2], size[:2]], 0), 3)
        image = tf.image.resize(image, [measure.SIDE] * 2, antialias=work.mode == "antialiased")
        return tf.image.random_flip_left_right(tf.cast(image + 0.5, tf.uint8)), label

    parallel = {"num_parallel_calls": work.workers, "deterministic": False}
    data = tf.data.Dataset.from_tensor_slices(work.files()).map(read, **parallel).cache()
    data = data.shuffle(1000).map(augment, **parallel).batch(measure.BATCH, drop_remainder=True)
    data = data.prefetch(tf.data.AUTOTUNE)
    return lambda: (images for images, _ in data)


measure.main(open_loader)
