FROM gcc:14
WORKDIR /app
COPY app/ /app/
