# How `board: auto` knows each file under boards/: regular expressions for the names in
# /proc/device-tree/compatible, or else for the GPU's name. The first match wins.
rpi4: {device_tree: '^brcm,bcm2711$', gpu: 'V3D 4\.2'}
rpi5: {device_tree: '^brcm,bcm2712$', gpu: 'V3D 7\.1'}
rk3399: {device_tree: '^rockchip,rk3399', gpu: 'Mali-T860'}
rk3566: {device_tree: '^rockchip,rk356[68]', gpu: 'Mali-G52'}
rk3588: {device_tree: '^rockchip,rk3588', gpu: 'Mali-(G610|LODX)'}
powervr-axm: {gpu: 'AXM-8-256'}
visionfive2: {device_tree: '^starfive,jh7110$', gpu: 'BXE-4-32'}
adreno506: {device_tree: '^qcom,(msm8953|sdm450|sdm632)$', gpu: 'Adreno.* 5\d\d|FD5\d\d'}
baytrail: {gpu: '\(BYT\)|Bay ?Trail'}
jetson: {device_tree: '^nvidia,tegra(210|186|194|234)$', gpu: 'Tegra'}
desktop: {gpu: 'NVIDIA|GeForce|Quadro|Tesla|Radeon|^gfx\d|Intel.*\b(Arc|Iris|UHD)\b'}
