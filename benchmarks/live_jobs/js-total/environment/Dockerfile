FROM node:22-bookworm
WORKDIR /app
COPY app/ /app/
