#!/bin/sh
# Command lines written against 0.3.0. Run them in an empty folder, with this one as $1.
set -eu
here="$1"
quick="--acs 8 --cloud 3 --cloud-steps 3 --samples 2 --steps 4 --precision f32 --device cpu --quiet"
cp "$here/scan.npy" "$here/acquired.npy" "$here/digit.npy" .

# shellcheck disable=SC2086
{
    sightline run scan.npy --budget 14 $quick --out result
    sightline run scan.npy --policy=file:result/mask.txt --prior "$here/prior" --sampler dps $quick --out replay
    sightline sweep scan.npy --budget 12,14 --policy local,poisson --keep record $quick --out sweep
}
sightline report sweep
sightline next acquired.npy --add 3 --cloud 3 --device cpu --quiet --out next >next.txt
sightline recon acquired.npy --steps 4 --device cpu --quiet --out recon
sightline run digit.npy --operator ct --angles 20 --budget 8 --device cpu --quiet --out ct
sightline run digit.npy --operator rows --preset paper --steps 8 --cloud-steps 6 --device cpu --quiet --out rows
sightline score digit.npy --operator rows --policy guided --lambda 1 --mu 2 --lipschitz 0.01 --device cpu --quiet --out score >score.json
sightline sample --samples 1 --steps 3 --height 8 --width 8 --device cpu --quiet --out sample
sightline info scan.npy >info.json
