#include "base/chips.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace infeed {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Chips : public testing::Test {
 protected:
  void plug(const std::string& slot, const std::string& vendor, const std::string& device,
            const std::string& kind) {
    const auto folder = root_.path() / "sys/bus/pci/devices" / slot;
    test::write(folder / "vendor", vendor + "\n");
    test::write(folder / "device", device + "\n");
    test::write(folder / "class", kind + "\n");
  }

  test::Scratch root_;
};

TEST_F(Chips, AreNoneWithoutABus) { EXPECT_THAT(attached_chips(root_.path()), ElementsAre()); }

TEST_F(Chips, AreTpusButNotGooglesNetworkCards) {
  plug("0000:00:04.0", "0x1ae0", "0x0063", "0xff0000");
  plug("0000:00:05.0", "0x1ae0", "0x0063", "0xff0000");
  plug("0000:00:06.0", "0x1ae0", "0x0042", "0x020000");
  EXPECT_THAT(attached_chips(root_.path()), ElementsAre(Pair("TPU v5e", 2)));
}

TEST_F(Chips, AreCountedOnceWhateverTheirFunctions) {
  for (const char* slot : {"0000:00:04.0", "0000:00:04.1", "0000:00:05.0", "0000:00:05.1"})
    plug(slot, "0x1ae0", "0x0076", "0xff0000");
  plug("0000:01:00.0", "0x1002", "0x74a1", "0x120000");
  plug("0000:01:02.0", "0x1002", "0x74b5", "0x120000");
  std::filesystem::create_symlink("../0000:01:00.0",
                                  root_.path() / "sys/bus/pci/devices/0000:01:02.0/physfn");
  EXPECT_THAT(attached_chips(root_.path()), ElementsAre(Pair("AMD GPU", 1), Pair("TPU 7x", 2)));
}

TEST_F(Chips, AreGpusByTheirDriversNamesButNotTheirSoundCards) {
  plug("0000:01:00.0", "0x10de", "0x1eb8", "0x030200");
  plug("0000:01:00.1", "0x10de", "0x10f8", "0x040300");
  plug("0000:02:00.0", "0x10de", "0x1eb8", "0x030200");
  test::write(root_.path() / "proc/driver/nvidia/gpus/0000:01:00.0/information",
              "Model: \t\t Tesla T4\nIRQ:   \t\t 11\n");
  EXPECT_THAT(attached_chips(root_.path()),
              ElementsAre(Pair("NVIDIA GPU, with no driver in reach", 1), Pair("Tesla T4", 1)));
}

}  // namespace
}  // namespace infeed
