# SPDX-License-Identifier: GPL-2.0
ulp: RDMA CM
bugs:
  - title: A device is freed while an ID still holds its GID entry
    command: verbs --kernel debian-7.3 --patch qemu/patches/races/cma-sleep-after-last-put.patch -f device_reset:device=server0,phase=idle,fire=1,direction=rx
    signatures:
      - WARNING (GID entry ref leak for dev server0 index N ref=N) in gid_table_release_one after device_reset on server
      - NULL dereference in free_gid_work after device_reset on server
    effect: crash
    grade: hardware
    kernels: ["7.3"]
    fixes: [cma-put-gid-before-device.patch]
    cause: |
      ``cma_release_dev()`` puts the device before the ID's GID entry. If the device's removal runs
      in between, it frees the GID table, and ``free_gid_work()`` then uses the freed device. Every
      user of the RDMA CM has this window, on 6.12 too. An unmodified kernel meets it only with a
      rare timing, so the command's patch sleeps there.
