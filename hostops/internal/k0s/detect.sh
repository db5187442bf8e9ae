# shellcheck shell=sh disable=SC2154
k0s_running() { [ -e /run/k0s/status.sock ]; }

k0s_has_service() { any_exists /etc/systemd/system/k0scontroller.service /etc/init.d/k0scontroller; }

k0s_installed() { k0s_running || k0s_has_service; }

k0s_traces() { k0s_has_service || any_exists /run/k0s /var/lib/k0s "$inventory_data_dir" "$inventory_binary" || have k0s; }

k0s_worker() { any_exists /etc/systemd/system/k0sworker.service /etc/init.d/k0sworker; }
