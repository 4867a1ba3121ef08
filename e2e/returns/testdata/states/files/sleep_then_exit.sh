#!/bin/sh
sleep "$1"
exit "$2"
