#pragma once

#include <memory>

#include "field/image_writer.h"

namespace infeed {

// What the two kinds of mask share. One holds a label in each pixel, and the other any numbers.
class MaskWriter : public CompanionWriter {
 public:
  void check(const image::ChainTraits& traits) const final;
  void fit_to(const Table& table, const ImageWriter& image) final;

 protected:
  class Scratch : public CompanionScratch, public image::Overlay {
   public:
    explicit Scratch(const Mask& field) : drawn_on_(field.drawn_on) {}

    void join(image::Picture& image) final;
    void finish(image::Picture& image, Workspace& workspace) final;

    virtual image::Size size() const = 0;
    virtual bool is_turned_by_own_exif() const { return false; }
    virtual void emit(const image::Geometry& geometry) = 0;

    std::byte* out = nullptr;

   private:
    std::optional<DrawnOn> drawn_on_;
    bool may_be_misaligned_ = false;
  };

  explicit MaskWriter(const Mask& field);

  int remapped(int value) const;

  // Of the options that shape an entry, beside the type. It is empty without them.
  std::string recipe() const;

  Mask field_;
};

void check_mask_size(image::Size mask, image::Size image);

// The file options of a mask, as an Image has them.
Image source_of(const Mask& field);

std::shared_ptr<CompanionWriter> make_label_mask(const Table& table, const Mask& field,
                                                 const Image& image);
std::shared_ptr<CompanionWriter> make_dense_mask(const Table& table, const Mask& field,
                                                 const Image& image);

}  // namespace infeed
