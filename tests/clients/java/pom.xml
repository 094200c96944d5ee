<?xml version="1.0" encoding="UTF-8"?>
<!-- Maven only fetches RocketMQ's jars here: see ../rocketmq-classpath. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>gantry</groupId>
  <artifactId>rocketmq-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>client</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>rocketmq-client</artifactId>
          <version>${rocketmq.version}</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>server</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>rocketmq-broker</artifactId>
          <version>${rocketmq.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>rocketmq-namesrv</artifactId>
          <version>${rocketmq.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
