# `board: auto` looks up the names in /proc/device-tree/compatible here.
brcm,bcm2711: rpi4
rockchip,rk3399: rk3399
