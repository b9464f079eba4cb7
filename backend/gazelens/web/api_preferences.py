"""Preference pairs as files."""

from fastapi import APIRouter

router = APIRouter()
